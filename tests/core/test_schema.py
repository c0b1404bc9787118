import asyncio

from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from infra.db.database import open_database
from infra.db.schema import schema


async def test_migrations_that_race_give_exactly_the_schema_that_the_models_declare(install):
    racers = await asyncio.gather(*(install.run("migrate") for _ in range(3)))

    assert [racer.code for racer in racers] == [0, 0, 0]
    async with open_database(install.database_url) as db, db.engine.connect() as connection:
        differences = await connection.run_sync(
            lambda sync: compare_metadata(MigrationContext.configure(sync), schema())
        )
    assert differences == []
