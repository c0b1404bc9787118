"""Brings a database to this release's schema, once, however many processes try."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

from infra.db.database import Database
from models.failures import Problem


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config


async def migrate(db: Database) -> None:
    async with db.engine.begin() as connection:
        await connection.execute(select(func.pg_advisory_xact_lock(func.hashtext("repodesk migrations"))))
        if not await connection.run_sync(_is_current):
            await connection.run_sync(lambda sync: command.upgrade(alembic_config(sync), "head"))


async def check_migrated(db: Database) -> None:
    async with db.engine.connect() as connection:
        if not await connection.run_sync(_is_current):
            raise Problem("The database is not ready for this release. Run `repodesk migrate` first.")


def _is_current(connection: Connection) -> bool:
    scripts = ScriptDirectory.from_config(alembic_config(connection))
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise Problem("The database was written by a newer release of RepoDesk. Upgrade this one.")
    return revision == scripts.get_current_head()
