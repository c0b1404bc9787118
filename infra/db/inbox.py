"""The inbox's queries, and the lock that lets one process poll."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from datetime import datetime
from typing import NoReturn
from uuid import UUID

from sqlalchemy import delete
from sqlalchemy.dialects.postgresql import insert
from sqlmodel import col, select

from infra.db.database import Database, Tx, table_of
from models.telegram.inbox import Update, UpdateState
from models.workspaces.tables import Group, Member, Workspace

_PING_SECONDS = 1
_SILENCE_SECONDS = 15


async def remove_handled(tx: Tx, before: datetime) -> None:
    await tx.exec(
        delete(Update).where(col(Update.state) == UpdateState.HANDLED, col(Update.created_at) < before)
    )


async def insert_new(tx: Tx, updates: Sequence[Update]) -> set[UUID]:
    """The ids of those that were not there yet."""
    statement = insert(table_of(Update)).on_conflict_do_nothing().returning(table_of(Update).c.id)
    stored = await tx.exec(statement, params=[update.model_dump() for update in updates])
    return set(stored.scalars())


async def backlog(tx: Tx) -> list[Update]:
    queued = select(Update).where(col(Update.backlog_of).is_not(None))
    return await tx.all(queued.order_by(col(Update.bot_id), col(Update.update_id)))


async def has_several_workspaces(tx: Tx) -> bool:
    return await tx.first(select(Workspace.id).offset(1)) is not None


async def workspaces_of(tx: Tx, chat_ids: Collection[int]) -> dict[int, UUID]:
    """The workspace of each chat. For a private chat, it is the one that its person chose last."""
    people = select(Member.user_id, Member.workspace_id).where(col(Member.user_id).in_(chat_ids))
    groups = select(Group.chat_id, Group.workspace_id).where(col(Group.chat_id).in_(chat_ids))
    by_choice = people.order_by(col(Member.chosen_at).nulls_first(), col(Member.id).desc())
    return dict([*await tx.exec(by_choice), *await tx.exec(groups)])


@contextlib.asynccontextmanager
async def polling_turn(db: Database, bot_id: int) -> AsyncIterator[Callable[[], Awaitable[NoReturn]]]:
    """Waits until no other process polls this bot. Yields a watch that raises once the turn may be lost."""
    connection = await db.connect()

    async def watch() -> NoReturn:
        while True:
            await asyncio.sleep(_PING_SECONDS)
            await connection.execute("SELECT 1", timeout=_SILENCE_SECONDS / 2)

    try:
        # PostgreSQL then ends the session of a poller that froze or was cut off, which frees its lock.
        await connection.execute(f"SET idle_session_timeout = '{_SILENCE_SECONDS}s'")
        while not await connection.fetchval("SELECT pg_try_advisory_lock($1)", -bot_id, timeout=10):  # noqa: ASYNC110
            await asyncio.sleep(_PING_SECONDS)
        yield watch
    finally:
        connection.terminate()
