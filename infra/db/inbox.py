"""The inbox's queries, and the lock that lets one process poll."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import datetime
from typing import NoReturn

from sqlalchemy import delete
from sqlmodel import col

from infra.db.database import Database, Tx
from models.telegram.inbox import Update, UpdateState

_PING_SECONDS = 1
_SILENCE_SECONDS = 15


async def remove_handled(tx: Tx, before: datetime) -> None:
    await tx.exec(
        delete(Update).where(col(Update.state) == UpdateState.HANDLED, col(Update.created_at) < before)
    )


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
