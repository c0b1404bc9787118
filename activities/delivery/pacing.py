"""Rate limiting of Telegram calls across all workers. Messages wait; best-effort calls are dropped."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from enum import Enum, auto

from activities.desk import Desk
from infra.db import pacing
from infra.db.database import Tx
from infra.telegram.settings import TelegramSettings
from models.delivery.pacing import WHOLE_BOT, Limits, chat_delay
from models.delivery.tables import DeliveryCause
from models.failures import CallFailed, NotSent
from models.telegram.types import TelegramCause

Check = Callable[[Tx], Awaitable[object]]

# A message waits for its slot while its reservation is open, so a crash then leaves it unconfirmed.
_HORIZON_SECONDS = 0.2
_UNSTATED_HOLD_SECONDS = 3
# Long enough that the workflow's timer waits, and not the sender, which holds its chat's lock meanwhile.
_LOW_PRIORITY_PAUSE_SECONDS = 2


class BestEffortCall(Enum):
    """A call that may be dropped."""

    STATUS = auto()  # a draft, or typing
    FIRST_TEXT = auto()  # takes its slot early
    EDIT = auto()  # also limited in each chat


class SendRateLimiter:
    def __init__(self, desk: Desk) -> None:
        settings = desk.configured(TelegramSettings)
        self._db = desk.db
        self._limits = Limits(
            bot_interval=settings.telegram_send_interval_ms / 1000,
            chat_interval=settings.telegram_chat_interval_ms / 1000,
            group_per_minute=settings.telegram_group_messages_per_minute,
        )
        # The last of each by this process's clock.
        self._turn_at = self._left_at = self._spare_at = 0.0

    async def wait_in_line(self) -> None:
        """Waits for this message's turn to book a slot. Turns come in order, at the bot's rate limit."""
        self._turn_at = max(self._turn_at + self._limits.bot_interval, time.monotonic())
        await _sleep_until(self._turn_at)

    async def book(self, tx: Tx, chat_id: int, *, is_edit: bool = False, can_wait: bool = False) -> float:
        """The moment at which a message may leave. Raises `NotSent` if that is not about now."""
        limits = self._limits
        in_chat, in_bot = await pacing.book_message(tx, chat_id, limits, is_edit=is_edit, can_wait=can_wait)
        for_chat = chat_delay(chat_id, in_chat, limits, can_wait=can_wait)
        if can_wait and for_chat:
            for_chat = max(for_chat, _LOW_PRIORITY_PAUSE_SECONDS)
        if (delay := max(for_chat, in_bot.held, in_bot.due - _HORIZON_SECONDS)) > 0:
            raise NotSent(DeliveryCause.PACED, retry_after=delay)
        return time.monotonic() + in_bot.due

    async def leave(self, booked: float) -> None:
        """Sleeps until the booked slot, and keeps sends spaced even if their commits took unequal times."""
        self._left_at = max(self._left_at + self._limits.bot_interval, booked, time.monotonic())
        await _sleep_until(self._left_at)

    async def hold(self, tx: Tx, chat_id: int, retry_after: float | None) -> None:
        await pacing.hold(tx, chat_id, retry_after or _UNSTATED_HOLD_SECONDS)

    async def note(self, chat_id: int, failure: CallFailed) -> None:
        """Holds back the chat after a 429, including one for a best-effort call."""
        if isinstance(failure, NotSent) and failure.cause == TelegramCause.FLOOD:
            await asyncio.shield(self._hold_now(chat_id, failure.retry_after))

    async def spare(self, kind: BestEffortCall, chat_id: int, check: Check | None = None) -> bool:
        """Waits for a slot that no message needs. False if there is none. `check` may raise `Refused`."""
        now = time.monotonic()
        booked_up = self._spare_at + self._limits.bot_interval > now + _HORIZON_SECONDS
        if booked_up or self._turn_at > now or self._db.is_busy:
            return False
        # Cancelling a query would cost its connection, and every answer cancels its drafts.
        wait = await asyncio.shield(self._book_spare(kind, chat_id, check))
        if wait is None:
            return False
        self._spare_at = time.monotonic() + wait
        if kind is not BestEffortCall.FIRST_TEXT:
            await _sleep_until(self._spare_at)
        return True

    async def _book_spare(self, kind: BestEffortCall, chat_id: int, check: Check | None) -> float | None:
        async with self._db.transaction() as tx:
            if check:
                await check(tx)
            if kind is BestEffortCall.EDIT and not await pacing.book_progress_edit(tx, chat_id, self._limits):
                return None
            step = self._limits.bot_interval
            return await pacing.book_best_effort(tx, WHOLE_BOT, chat_id, step=step, patience=_HORIZON_SECONDS)

    async def _hold_now(self, chat_id: int, retry_after: float | None) -> None:
        async with self._db.transaction() as tx:
            await self.hold(tx, chat_id, retry_after)


async def _sleep_until(moment: float) -> None:
    if (seconds := moment - time.monotonic()) > 0:
        await asyncio.sleep(seconds)
