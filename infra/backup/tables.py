"""Copies tables out and in. They are read from PostgreSQL's catalog, so any release's schema will do."""

import zipfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import asyncpg

from infra.backup.archive import KEY, MANIFEST, Manifest, TableEntry, member_for, writing
from infra.db.database import Database
from models.failures import Problem

_OURS = "relnamespace = current_schema()::regnamespace"
# An unlogged table holds nothing worth keeping, and a generated column is computed again.
_TABLES = f"""
    SELECT relname::text, array_agg(attname::text ORDER BY attnum)
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE {_OURS} AND relkind = 'r' AND relpersistence = 'p' AND relname <> 'alembic_version'
      AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    GROUP BY relname ORDER BY relname
"""
_REFERENCES = f"""
    SELECT format('ALTER TABLE %I DROP CONSTRAINT %I', relname, conname) AS drop,
           format('ALTER TABLE %I ADD CONSTRAINT %I %s', relname, conname, pg_get_constraintdef(c.oid)) AS add
    FROM pg_constraint c JOIN pg_class ON conrelid = pg_class.oid WHERE {_OURS} AND contype = 'f'
"""
_COUNTERS = f"""
    SELECT format('SELECT setval(%L, max(%I)) FROM %I', counter, attname, relname)
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped,
         pg_get_serial_sequence(pg_class.oid::regclass::text, attname) AS counter
    WHERE {_OURS} AND relkind = 'r' AND counter IS NOT NULL
"""


async def write_backup(db: Database, path: Path, keys: Sequence[str] = ()) -> Manifest:
    """Writes a backup of all tables from one snapshot, without blocking writers."""
    connection = await db.connect()
    try:
        async with connection.transaction(isolation="repeatable_read", readonly=True):
            revision, taken_at = await connection.fetchrow("SELECT version_num, now() FROM alembic_version")
            with writing(path) as archive:
                found = await connection.fetch(_TABLES)
                tables = [await _copy_out(connection, archive, *table) for table in found]
                manifest = Manifest(
                    release=version("repodesk"), revision=revision, taken_at=taken_at, tables=tuple(tables)
                )
                archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
                if keys:
                    archive.writestr(KEY, "".join(f"{key}\n" for key in keys))
    finally:
        connection.terminate()
    return manifest


async def load_tables(connection: asyncpg.Connection, archive: zipfile.ZipFile, manifest: Manifest) -> None:
    """Restores a backup into empty tables of its own schema revision, in the caller's transaction."""
    if {table.name for table in manifest.tables} - {name for name, _ in await connection.fetch(_TABLES)}:
        raise Problem(f"The backup has tables that this release lacks. Use RepoDesk {manifest.release}.")
    references = await connection.fetch(_REFERENCES)
    for reference in references:  # checking each once at the end is quicker, and needs no order of tables
        await connection.execute(reference["drop"])
    for table in manifest.tables:
        with archive.open(member_for(table.name)) as rows:
            status = await connection.copy_to_table(table.name, source=rows, columns=table.columns)
        if int(status.split()[-1]) != table.rows:
            raise Problem(f"The backup is damaged: its table {table.name} should have {table.rows:,} rows.")
    for reference in references:
        await connection.execute(reference["add"])
    for (advance,) in await connection.fetch(_COUNTERS):
        await connection.execute(advance)
    await connection.execute("ANALYZE")


async def has_tables(connection: asyncpg.Connection) -> bool:
    return bool(await connection.fetch(_TABLES))


async def _copy_out(
    connection: asyncpg.Connection, archive: zipfile.ZipFile, name: str, columns: list[str]
) -> TableEntry:
    with archive.open(member_for(name), "w", force_zip64=True) as rows:
        status = await connection.copy_from_table(name, columns=columns, output=rows)
    return TableEntry(name=name, columns=tuple(columns), rows=int(status.split()[-1]))
