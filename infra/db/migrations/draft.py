"""Drafts the next migration from the difference between the models and a freshly migrated database."""

import asyncio
import sys
import tempfile
from pathlib import Path

from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from infra.db.database import open_database
from infra.db.migrate import alembic_config, migrate
from infra.embedded.postgres import embedded_postgres


async def draft(message: str) -> None:
    with tempfile.TemporaryDirectory() as home:
        async with embedded_postgres(Path(home), print) as url, open_database(url) as db:
            await migrate(db)
            async with db.engine.begin() as connection:
                await connection.run_sync(_write, message)


def _write(connection: Connection, message: str) -> None:
    config = alembic_config(connection)
    number = int(ScriptDirectory.from_config(config).get_current_head() or 0) + 1
    command.revision(config, message, autogenerate=True, rev_id=f"{number:04}")


if __name__ == "__main__":
    asyncio.run(draft(sys.argv[1]))
