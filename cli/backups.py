"""Backs up, verifies and restores. A restore is all or nothing, overwrites no data, and starts paused."""

import tempfile
import zipfile
from pathlib import Path

import asyncpg
from sqlalchemy.ext.asyncio import AsyncConnection

from activities.keys.rotation import erase_unreadable
from activities.restore.reconcile import settle_restored
from cli.storage import has_database, reach_database
from cli.terminal import note
from infra.backup.archive import KEY, Manifest, reading
from infra.backup.schedule import SCHEDULED, BackupSeries, BackupSettings
from infra.backup.tables import has_tables, load_tables, write_backup
from infra.crypto import Vault, held_keys, open_vault
from infra.db import keys
from infra.db.database import Tx, open_database
from infra.db.migrate import Schema, is_known, lock_schema, schema_of, upgrade
from infra.embedded.postgres import embedded_postgres
from infra.keyfile import KeyFile
from infra.settings import StorageSettings
from models.failures import Problem

_OCCUPIED = (
    "This installation already has data, and a restore never overwrites. "
    "Set REPODESK_HOME to a new folder or, with your own PostgreSQL, DATABASE_URL to an empty database."
)


async def back_up(path: Path, *, with_key: bool) -> str:
    settings = StorageSettings.load()
    nothing = Problem("There is nothing to back up. Check REPODESK_HOME and DATABASE_URL.")
    if not has_database(settings):
        raise nothing
    if with_key and not held_keys(settings):
        raise Problem(f"There is no key to include: {_key_place(settings)} is missing.")
    async with reach_database(settings) as db, keys.sole_rotation(db):
        if await schema_of(db) is Schema.ABSENT:
            raise nothing
        manifest = await write_backup(db, path, held_keys(settings) if with_key else ())
    about_key = (
        "It includes the secret key, so whoever has the file can read every stored credential."
        if with_key
        else f"The secret key is not in it. Keep {_key_place(settings)} somewhere safe, or use --with-key."
    )
    return f"Backed up {manifest.rows:,} rows to {path}.\n{about_key}"


async def restore(path: Path, *, without_secrets: bool) -> str:
    settings = StorageSettings.load()
    with reading(path) as (archive, manifest):
        _require_known(manifest)
        held, included = held_keys(settings), _included_keys(archive)
        async with reach_database(settings) as db:
            async with db.engine.connect() as connection, connection.begin():
                await _load(connection, archive, manifest)
                tx = Tx(connection)  # type: ignore[arg-type]  # it joins the connection's transaction
                is_locked = set(await keys.lock_in_use(tx)) - set(Vault(lambda: held or included).key_ids)
                if is_locked and not without_secrets:
                    raise _wrong_key(settings, is_missing=not held)
                unknown = await settle_restored(tx)
                await tx.flush()
                if included and not held:
                    KeyFile(settings.repodesk_home).write(included)
            dropped = await erase_unreadable(db, open_vault(settings)) if is_locked else 0
    return "\n".join(
        [
            f"Restored {manifest.rows:,} rows, as they were at {manifest.taken_at:%Y-%m-%d %H:%M} UTC.",
            f"Calls and messages that were in flight, and will not be repeated: {unknown}.",
            *([f"Unreadable secrets dropped: {dropped}. Enter them again."] if dropped else []),
            "RepoDesk is paused. Stop the old installation, run `repodesk serve`, then `repodesk resume`.",
        ]
    )


async def verify(path: Path | None) -> str:
    """Restores it into a PostgreSQL of its own, which is then deleted. The installation is not touched."""
    settings = StorageSettings.load()
    path = path or _latest_scheduled(settings)
    with reading(path) as (archive, manifest), tempfile.TemporaryDirectory() as scratch:
        _require_known(manifest)
        held, included = held_keys(settings), _included_keys(archive)
        async with (
            embedded_postgres(Path(scratch), note) as url,
            open_database(url) as db,
            db.engine.connect() as connection,
        ):
            await _load(connection, archive, manifest)
            tx = Tx(connection)  # type: ignore[arg-type]  # it joins the connection's transaction
            missing = set(await keys.lock_in_use(tx)) - set(Vault(lambda: [*held, *included]).key_ids)
    whole = (
        f"{path} restores: {manifest.rows:,} rows, as they were at {manifest.taken_at:%Y-%m-%d %H:%M} UTC."
    )
    if missing:
        raise Problem(
            f"{whole}\nBut its secrets need a key that is neither in it nor in {_key_place(settings)}."
        )
    return (
        whole if included else f"{whole}\nA restore also needs {_key_place(settings)}. Keep a copy elsewhere."
    )


def _latest_scheduled(settings: StorageSettings) -> Path:
    series = BackupSeries(BackupSettings.load().folder(settings), SCHEDULED)
    if not (found := series.newest_first()):
        raise Problem(f"There is no scheduled backup in {series.folder}. Name a file.")
    return found[0]


def _require_known(manifest: Manifest) -> None:
    if not is_known(manifest.revision):
        raise Problem(f"The backup is from a newer release, {manifest.release}. Upgrade RepoDesk first.")


def _included_keys(archive: zipfile.ZipFile) -> list[str]:
    return archive.read(KEY).decode().splitlines() if KEY in archive.namelist() else []


async def _load(connection: AsyncConnection, archive: zipfile.ZipFile, manifest: Manifest) -> None:
    await lock_schema(connection)
    driver = (await connection.get_raw_connection()).driver_connection
    if await has_tables(driver):
        raise Problem(_OCCUPIED)
    await upgrade(connection, manifest.revision)
    try:
        await load_tables(driver, archive, manifest)
    except asyncpg.PostgresError as error:  # its text can quote a row
        raise Problem(f"PostgreSQL refused the backup ({type(error).__name__}). Nothing changed.") from None
    await upgrade(connection, "head")


def _key_place(settings: StorageSettings) -> str:
    return (
        "REPODESK_SECRET_KEY" if settings.repodesk_secret_key else str(KeyFile(settings.repodesk_home).path)
    )


def _wrong_key(settings: StorageSettings, *, is_missing: bool) -> Problem:
    fault = "is not in it" if is_missing else f"is not the one in {_key_place(settings)}"
    return Problem(
        f"The backup's secret key {fault}, so nothing was restored. Copy the old secret.key into "
        f"{settings.repodesk_home}, or set REPODESK_SECRET_KEY to it. If it is lost, add --without-secrets."
    )
