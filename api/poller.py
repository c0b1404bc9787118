"""Long polling, by one process at a time. An update is acknowledged only after it is committed."""

import asyncio
from typing import NoReturn

from activities.bot.refusals import reporting_refused_token
from activities.desk import Desk
from activities.intake import webhooks
from activities.intake.backlog import Backlog
from infra.db.inbox import polling_turn
from infra.interruptions import unless
from infra.logs import log
from models.failures import CallFailed, NotSent

_WAIT_SECONDS = 10  # also bounds how long a hung poll goes unnoticed
_LONGEST_PAUSE_SECONDS = 8


async def poll(desk: Desk) -> None:
    """Runs until PostgreSQL fails. Whoever polls next repeats at most one batch, which the inbox ignores."""
    async with polling_turn(desk.db, desk.telegram.bot_id) as watch:
        backlog = Backlog(desk)
        await backlog.load()
        await unless(watch(), unless(backlog.keep_draining(), _poll(desk, backlog)))


async def _poll(desk: Desk, backlog: Backlog) -> NoReturn:
    offset, pause, trouble, made_way = None, 0.25, None, False
    while True:
        try:
            async with reporting_refused_token(desk):
                if not made_way:  # only once: a webhook that appears later is a newer process's
                    await webhooks.withdraw(desk)
                    made_way = True
                offset = await _take_batch(desk, backlog, offset, 0 if trouble else _WAIT_SECONDS)
            pause, trouble = 0.25, None
        except CallFailed as failure:
            if failure.cause != trouble:
                log.warning("poll_failed", cause=(trouble := failure.cause))
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
            await asyncio.sleep((failure.retry_after if isinstance(failure, NotSent) else None) or pause)


async def _take_batch(desk: Desk, backlog: Backlog, offset: int | None, wait: int) -> int | None:
    updates = await desk.telegram.updates(offset, wait)
    await backlog.accept(updates)
    # An old offset would swallow the lower ids that Telegram can use after a quiet week.
    return updates[-1].id + 1 if updates else None
