"""Streams a run's progress: drafts in private chats, typing in groups. Neither delays the run."""

import asyncio
import contextlib
import io
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from uuid import UUID

from activities.delivery.pacing import BestEffortCall, SendRateLimiter
from activities.delivery.progress import (
    FAILURE_LIMIT,
    SHED_PAUSE_SECONDS,
    TYPING_SECONDS,
    alongside,
    may_read,
)
from activities.desk import Desk
from infra.db import runs
from infra.db.database import Tx
from infra.telegram.render import render_one
from infra.telegram.settings import TelegramSettings
from models.chat.citations import Source, link_citations
from models.chat.drafts import showable
from models.chat.runs import Run, RunCause
from models.failures import CallFailed, Refused

_REFRESH_SECONDS = 20  # Telegram shows a draft for 30
_BUSY = "_The model provider is busy. I will keep trying._"
_SETTLE_SECONDS = 0.003  # for the rest of what came in the same packet


@dataclass
class _Screen:
    """What this process has shown for a run so far, in this step and earlier ones."""

    shown_at: float = -math.inf
    has_text: bool = False
    failures: int = 0
    opening: "asyncio.Task[object] | None" = None


def _screens(_: Desk) -> Callable[[UUID], _Screen]:
    return lru_cache(maxsize=2048)(lambda run_id: _Screen())


def draft_id(run: Run) -> int:
    return run.seq


class StreamingAnswer:
    def __init__(self, desk: Desk, run: Run) -> None:
        self.sources: Sequence[Source] = ()
        self._desk = desk
        self._run = run
        self._limiter = desk.shared(SendRateLimiter)
        self._screen = desk.shared(_screens)(run.id)
        self._text, self._shown = io.StringIO(), ""
        self._grown = asyncio.Event()
        self._streaming = False
        self._is_provider_busy = False

    def add(self, text: str) -> None:
        if self._run.address.is_private:
            self._text.write(text)
            self._grown.set()

    async def show_busy(self) -> None:
        if self._run.address.is_private:
            self._is_provider_busy = True
            self._grown.set()

    async def stream_until(self, interruption: Callable[[], Awaitable[object]]) -> None:
        """Marks the answer as streaming until `interruption` ends. A finished text gets no draft."""
        self._streaming = True
        try:
            await interruption()
        finally:
            self._streaming = False

    async def open(self) -> None:
        """Shows the first draft or typing indicator at once. If rate limits drop it, the worker sends it."""
        self._screen.opening = asyncio.current_task()
        with contextlib.suppress(Refused):
            if await self._limiter.spare(BestEffortCall.STATUS, self._run.chat_id, self._check_first_in_line):
                await self._try_to_show()

    async def follow(self) -> None:
        if opening := self._screen.opening:
            self._screen.opening = None
            await opening  # so that it is cancelled with this task, and cannot land after the answer
        while self._screen.failures < FAILURE_LIMIT:
            await self._until_due()
            if await self._get_slot():
                await self._try_to_show()
            else:
                await asyncio.sleep(SHED_PAUSE_SECONDS)

    async def _check_first_in_line(self, tx: Tx) -> None:
        waiting = await runs.open_for(tx, self._run.user_id, self._run.address)
        if not waiting or waiting[0].id != self._run.id:
            raise Refused(RunCause.STOPPED)

    async def _try_to_show(self) -> None:
        self._screen.shown_at = time.monotonic()
        try:
            await self._show()
        except CallFailed as failure:
            self._screen.failures += 1
            await self._limiter.note(self._run.chat_id, failure)

    async def _until_due(self) -> None:
        lasts = _REFRESH_SECONDS if self._run.address.is_private else TYPING_SECONDS
        interval = self._desk.configured(TelegramSettings).stream_update_interval_ms / 1000
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(max(0, self._screen.shown_at + lasts - time.monotonic())):
                if self._screen.has_text:
                    await asyncio.sleep(max(0, self._screen.shown_at + interval - time.monotonic()))
                while not self._streaming or self._showable() == self._shown:
                    self._grown.clear()
                    await self._grown.wait()
                    await asyncio.sleep(_SETTLE_SECONDS)

    async def _get_slot(self) -> bool:
        if not self._text.tell():
            return await self._limiter.spare(BestEffortCall.STATUS, self._run.chat_id)
        kind = BestEffortCall.STATUS if self._screen.has_text else BestEffortCall.FIRST_TEXT
        return await self._limiter.spare(kind, self._run.chat_id, partial(may_read, self._run.actor))

    async def _show(self) -> None:
        address = self._run.address
        if not address.is_private:
            await self._desk.telegram.typing(address)
            return
        self._shown = self._showable()
        self._screen.has_text |= self._shown not in ("", _BUSY)
        part = render_one(link_citations(self._shown, self.sources)) if self._shown else None
        await self._desk.telegram.draft(address, draft_id(self._run), part)

    def _showable(self) -> str:
        return showable(self._text.getvalue()).strip() or (_BUSY if self._is_provider_busy else "")


@contextlib.asynccontextmanager
async def streaming_answer(desk: Desk, run: Run) -> AsyncIterator[StreamingAnswer]:
    live = StreamingAnswer(desk, run)
    async with contextlib.nullcontext() if run.final_only else alongside(live.follow()):
        yield live
