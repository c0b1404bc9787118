"""A copy of an installation's rows, so that each of many tests can start from the same ones."""

import contextlib

import asyncpg

from tests.install import eventually

_LIVE = ("alembic_version", "logs", "workers")
# Beside the tables whose rows have a version, these hold what a form can add or remove.
_EDITED = (
    *("passes", "invitations", "plugin_grants", "provider_grants", "group_repositories", "opencode_grants"),
    "revisions",
)


class Snapshot:
    def __init__(self, connection, tables):
        self._connection, self._tables = connection, tables

    async def restore(self):
        steps = [f'DELETE FROM "{table}"' for table in self._tables]
        for table, columns in self._tables.items():
            names = ", ".join(f'"{name}"' for name in columns)
            steps.append(
                f'INSERT INTO "{table}" ({names}) OVERRIDING SYSTEM VALUE SELECT {names} FROM saved."{table}"'
            )

        async def restored():
            with contextlib.suppress(asyncpg.DeadlockDetectedError, asyncpg.UniqueViolationError):
                return await self._connection.execute(";".join(steps))

        await eventually(restored)

    async def edited_rows(self):
        versioned = [table for table, columns in self._tables.items() if {"id", "version"} <= set(columns)]
        selects = [f"SELECT '{table}', id::text, version FROM {table}" for table in versioned]
        selects += [f"SELECT '{table}', id::text, 0 FROM {table}" for table in _EDITED]
        selects.append("SELECT 'approvals', id::text, 0 FROM approvals WHERE state = 'pending'")
        return set(map(tuple, await self._connection.fetch(" UNION ALL ".join(selects))))

    async def new_audit_entries(self):
        new = "SELECT * FROM audit WHERE operator_id IS NOT NULL AND id NOT IN (SELECT id FROM saved.audit)"
        return await self._connection.fetch(new)

    async def sql(self, statements):
        await self._connection.execute(statements)


@contextlib.asynccontextmanager
async def take_snapshot(install):
    connection = await asyncpg.connect(install.database_url)
    try:
        await connection.execute("SET session_replication_role = replica; CREATE SCHEMA saved")
        found = await connection.fetch(
            "SELECT table_name, array_agg(column_name::text) FROM information_schema.columns "
            "WHERE table_schema = 'public' AND is_generated = 'NEVER' GROUP BY 1"
        )
        tables = {table: columns for table, columns in found if table not in _LIVE}
        await connection.execute(
            ";".join(f'CREATE TABLE saved."{name}" AS TABLE "{name}"' for name in tables)
        )
        yield Snapshot(connection, tables)
    finally:
        await connection.close()
