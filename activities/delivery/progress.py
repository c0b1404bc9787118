"""Typing indicators and progress cards. They are best-effort, and never overtake the outbox."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Coroutine
from functools import partial
from typing import Any

from activities.access.check import check_access
from activities.delivery.pacing import BestEffortCall, SendRateLimiter
from activities.desk import Desk
from infra.db import deliveries
from infra.db.database import Tx
from infra.logs import log
from infra.telegram.render import render_one
from infra.telegram.settings import TelegramSettings
from models.access import Actor, Denied
from models.failures import CallFailed
from models.telegram.parts import TextPart
from models.telegram.types import Address, Keyboard

FAILURE_LIMIT = 3
TYPING_SECONDS = 4.5  # Telegram shows it for 5
SHED_PAUSE_SECONDS = 0.25


@contextlib.asynccontextmanager
async def alongside(work: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Runs the work while the block lasts. Its failure is not the block's."""
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, Denied):
            log.warning("progress_failed", error=error)


async def may_read(reader: Actor, tx: Tx) -> None:
    await check_access(tx, reader, even_if_paused=True)


def typing(desk: Desk, address: Address) -> contextlib.AbstractAsyncContextManager[None]:
    return alongside(_keep_typing(desk, address))


async def _keep_typing(desk: Desk, address: Address) -> None:
    limiter, failures = desk.shared(SendRateLimiter), 0
    while failures < FAILURE_LIMIT:
        try:
            if await limiter.spare(BestEffortCall.STATUS, address.chat_id):
                await desk.telegram.typing(address)
                failures = 0
        except CallFailed as failure:
            failures += 1
            await limiter.note(address.chat_id, failure)
        await asyncio.sleep(TYPING_SECONDS)


class ProgressCard:
    def __init__(self, desk: Desk, reader: Actor, key: str, revision: int | None) -> None:
        self._desk = desk
        self._reader = reader
        self._key = key
        self._revision = revision
        self._wanted: tuple[str, Keyboard] = ("", ())
        self._changed = asyncio.Event()
        self._superseded = False

    def show(self, markdown: str, keyboard: Keyboard = ()) -> None:
        """Returns at once. Of several calls in quick succession, only the last is shown."""
        if (markdown, keyboard) != self._wanted:
            self._wanted = markdown, keyboard
            self._changed.set()

    async def follow(self) -> None:
        limiter, chat_id, failures = self._desk.shared(SendRateLimiter), self._reader.address.chat_id, 0
        interval = self._desk.configured(TelegramSettings).stream_update_interval_ms / 1000
        while failures < FAILURE_LIMIT and not self._superseded:
            await self._changed.wait()
            if not await limiter.spare(BestEffortCall.EDIT, chat_id, partial(may_read, self._reader)):
                await asyncio.sleep(SHED_PAUSE_SECONDS)
                continue
            self._changed.clear()
            markdown, keyboard = self._wanted
            try:
                await asyncio.shield(self._edit(await asyncio.to_thread(render_one, markdown), keyboard))
                failures = 0
            except CallFailed as failure:
                failures += 1
                self._changed.set()
                await limiter.note(chat_id, failure)
            await asyncio.sleep(interval)

    async def _edit(self, text: TextPart, keyboard: Keyboard) -> None:
        # The sender takes the same lock before it revises the card, so this edit cannot land after that one.
        async with self._desk.db.transaction() as tx:
            card = await deliveries.lock_message(tx, self._key)
            self._superseded = await deliveries.last_revision(tx, self._key) != self._revision
            if card and not self._superseded:
                await self._desk.telegram.edit(
                    card.chat_id, card.message_id, text, keyboard=keyboard, quick=True
                )


@contextlib.asynccontextmanager
async def progress_card(desk: Desk, reader: Actor, key: str) -> AsyncIterator[ProgressCard]:
    """Edits the message posted under `key`, until the block ends or a revision of it is posted."""
    async with desk.db.transaction() as tx:
        card = ProgressCard(desk, reader, key, await deliveries.last_revision(tx, key))
    async with alongside(card.follow()):
        yield card
