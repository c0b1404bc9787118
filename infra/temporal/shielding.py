"""Shields a running activity from being cancelled after a missed heartbeat.

When Temporal is down or the machine is overloaded, Temporal gives up on an activity that is still alive,
cancels it and starts another attempt. Cancelling would leave a paid answer or an approved write with an
unknown outcome. So the first attempt goes on. The second joins it or, on another worker, finds its outcome in
the ledger.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from typing import Any, NoReturn, ParamSpec, TypeVar

from temporalio import activity

from infra.interruptions import unless
from infra.logs import log

P = ParamSpec("P")
T = TypeVar("T")


def shielded(step: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Decorates an activity so that only a shutdown cancels it.

    The activity must end by itself, and be safe to run beside its own retry.
    """
    running: dict[tuple[object, ...], asyncio.Future[T]] = {}

    @wraps(step)
    async def run(*arguments: P.args, **named: P.kwargs) -> T:
        # An overloaded worker gets its own steps again, and doing each twice would keep it overloaded.
        if (work := running.get(arguments)) is None or work.done():
            work = running[arguments] = asyncio.ensure_future(step(*arguments, **named))
            work.add_done_callback(lambda _: running.pop(arguments, None))
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            if not activity.is_worker_shutdown():
                log.warning("activity_outlasts_attempt", workflow_id=activity.info().workflow_id)
            return await unless(_shutdown(), work)

    return run


async def _shutdown() -> NoReturn:
    await activity.wait_for_worker_shutdown()
    raise asyncio.CancelledError
