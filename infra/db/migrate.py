"""Brings a database to this release's schema, once, however many processes try, and after a backup."""

from enum import Enum, auto
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from infra.backup.schedule import BEFORE_UPGRADE, BackupSeries
from infra.backup.tables import write_backup
from infra.db.database import Database
from infra.logs import log
from models.failures import Problem

SCRIPTS = Path(__file__).with_name("migrations")
_KEPT_BACKUPS = 5


class Schema(Enum):
    ABSENT = auto()
    OLDER = auto()
    CURRENT = auto()


def alembic_config(connection: Connection | None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    return config


async def migrate(db: Database, backups: Path | None = None) -> None:
    """Migrates the database to this release's schema.

    An older database is first backed up into `backups`. If that fails, it is left as it is.
    """
    async with db.engine.begin() as connection:
        await lock_schema(connection)
        found = await connection.run_sync(_schema)
        if found is Schema.OLDER and backups:
            series = BackupSeries(backups, BEFORE_UPGRADE)
            await write_backup(db, path := series.new_path())
            series.rotate(keep=_KEPT_BACKUPS)
            log.info("backed_up_before_upgrade", file=path.name)
        if found is not Schema.CURRENT:
            await upgrade(connection, "head")


async def lock_schema(connection: AsyncConnection) -> None:
    await connection.execute(select(func.pg_advisory_xact_lock(func.hashtext("repodesk migrations"))))


async def upgrade(connection: AsyncConnection, revision: str) -> None:
    await connection.run_sync(lambda sync: command.upgrade(alembic_config(sync), revision))


async def schema_of(db: Database) -> Schema:
    """Raises `Problem` for a newer one."""
    async with db.engine.connect() as connection:
        return await connection.run_sync(_schema)


async def check_migrated(db: Database) -> None:
    if await schema_of(db) is not Schema.CURRENT:
        raise Problem("The database is not ready for this release. Run `repodesk migrate` first.")


def is_known(revision: str) -> bool:
    return revision in {script.revision for script in _scripts().walk_revisions()}


def _scripts() -> ScriptDirectory:
    return ScriptDirectory.from_config(alembic_config(None))


def _schema(connection: Connection) -> Schema:
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision is None:
        return Schema.ABSENT
    if revision == _scripts().get_current_head():
        return Schema.CURRENT
    if not is_known(revision):
        raise Problem("The database was written by a newer release of RepoDesk. Upgrade this one.")
    return Schema.OLDER
