"""A constant statement skips the session's machinery, and must still behave as if it had not."""

import pytest
from sqlalchemy import exc
from sqlmodel import select

from infra.db.database import matching, open_database
from models.chat.runs import Run
from models.delivery.tables import Delivery
from models.providers.spending import Charge
from models.workspaces.tables import Workspace

NAMED = select(Workspace).where(*matching(Workspace, "slug"))


@pytest.fixture
async def db(repodesk):
    async with open_database(repodesk.database_url) as db:
        yield db


@pytest.mark.parametrize("table", [Run, Delivery, Charge])
async def test_it_reads_the_same_row_as_the_session(repodesk, db, table):
    member = repodesk.member()
    member.say("leave some rows")
    await member.next_message()
    await repodesk.idle()

    async with db.transaction() as tx, db.transaction() as other:
        usual = await tx.first(select(table))
        direct = await other.lock(table, usual.id)

    for name in table.model_fields:
        assert getattr(direct, name) == getattr(usual, name)
        assert type(getattr(direct, name)) is type(getattr(usual, name))


async def test_its_write_is_undone_with_the_attempt_that_it_opened(db):
    async with db.transaction() as tx:
        await tx.insert(Workspace(slug="kept", name="Kept"))
        with pytest.raises(LookupError):
            async with tx.attempt():
                await tx.insert(Workspace(slug="undone", name="Undone"))
                raise LookupError

        assert await tx.first(NAMED, slug="kept")
        assert not await tx.first(NAMED, slug="undone")
        await tx.rollback()


async def test_it_sees_a_change_that_was_not_saved_yet(db):
    async with db.transaction() as tx:
        workspace = await tx.insert(Workspace(slug="before", name="Renamed"))
        workspace.slug = "after"

        assert await tx.first(NAMED, slug="after") is workspace
        await tx.rollback()


async def test_it_is_refused_once_its_transaction_has_failed(db):
    async with db.transaction() as tx:
        (await tx.insert(Workspace(slug="clash", name="Clash"))).slug = "default"
        with pytest.raises(exc.IntegrityError):
            await tx.flush()

        with pytest.raises(exc.PendingRollbackError):
            await tx.insert(Workspace(slug="stray", name="Stray"))
        await tx.rollback()
