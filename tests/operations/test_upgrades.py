"""Every schema in the versions folder is covered unasked: its tables are read back and filled by type."""

import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import sqlalchemy as sa
from alembic.script import ScriptDirectory

from infra.backup.archive import reading
from infra.crypto import Vault
from infra.db import migrate as migrations
from infra.db.database import open_database
from infra.db.schema import schema
from tests.admin.client import reply_to

HEAD, *EARLIER = (
    script.revision
    for script in ScriptDirectory.from_config(migrations.alembic_config(None)).walk_revisions()
)
RELEASED = "0002"
KEY = "the key of the earlier release, long enough to be one"
_SAMPLES = {
    int: 7,
    bool: False,
    Decimal: Decimal("0.125"),
    float: 0.125,
    bytes: b"\x00\xff",
    str: "tab\t'quote' \\N 🦊",
    date: date(2100, 1, 1),
    datetime: datetime(2100, 1, 1, tzinfo=UTC),  # nothing is due or expired, so no chore has work to do
    dict: {},
    list: [],
    uuid.UUID: uuid.UUID(int=7),  # the same in every table, so each reference holds
}


def sample(column):
    """Of an enum, which the schema holds as text, the last value that today's model knows."""
    model = schema().tables.get(column.table.name)
    declared = model.c[column.name].type if model is not None and column.name in model.c else None
    if isinstance(declared, sa.Enum):
        return declared.enums[-1]
    if column.table.name == "keys_in_use" and column.name == "key_id":
        return next(iter(Vault(lambda: [KEY]).key_ids))
    return _SAMPLES[dict if isinstance(column.type, sa.JSON) else column.type.python_type]


async def fill_every_table(install, revision):
    """Returns the columns of each."""
    tables = sa.MetaData()
    async with open_database(install.database_url) as db, db.engine.begin() as connection:
        await migrations.upgrade(connection, revision)
        await connection.run_sync(tables.reflect)
        tables.remove(tables.tables["alembic_version"])
        for table in tables.sorted_tables:
            given = [column for column in table.c if not column.identity and column.computed is None]
            await connection.execute(table.insert().values({column: sample(column) for column in given}))
    return {table.name: [column.name for column in table.c] for table in tables.sorted_tables}


async def rows_of(install, tables):
    selects = (
        f"""SELECT '{name}', ROW("{'", "'.join(columns)}")::text FROM {name}"""
        for name, columns in tables.items()
    )
    return {tuple(row) for row in await install.sql(" UNION ALL ".join(selects))}


@pytest.mark.parametrize("revision", sorted(set(EARLIER) - {RELEASED}))
async def test_every_earlier_schema_is_upgraded_with_its_rows_intact(install, revision):
    tables = await fill_every_table(install, revision)
    before = await rows_of(install, tables)

    async with open_database(install.database_url) as db:
        await migrations.migrate(db)

    assert {name for name, _ in before} == set(tables)
    assert before - await rows_of(install, tables) == set()


async def test_serve_backs_up_the_released_schema_and_upgrades_it_with_its_rows_intact(install):
    tables = await fill_every_table(install, RELEASED)
    before = await rows_of(install, tables)
    assert {name for name, _ in before} == set(tables)

    await install.start(REPODESK_SECRET_KEY=KEY)

    assert [version for (version,) in await install.sql("SELECT * FROM alembic_version")] == [HEAD]
    assert before - await rows_of(install, tables) == set()
    (backup,) = (install.home / "backups").iterdir()
    with reading(backup) as (_, manifest):
        assert manifest.revision == RELEASED
        assert {table.rows for table in manifest.tables} == {1}
    install.model.on("after the upgrade", "All is well.")
    assert await reply_to(install.member(), "after the upgrade") == "All is well."
