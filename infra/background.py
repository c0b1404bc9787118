"""Background tasks: they are kept alive, their failures are logged, and they end with the process."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, NoReturn

from infra.logs import log


class Background:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[object]] = set()

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    def repeat(self, work: Callable[[], Awaitable[object]], *, every: float) -> None:
        """Runs it now, and again that many seconds after each time it returns or fails."""
        self.spawn(_repeat(work, every))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _finished(self, task: asyncio.Task[object]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.warning("background_work_failed", error=error)


async def _repeat(work: Callable[[], Awaitable[object]], every: float) -> NoReturn:
    while True:
        try:
            await work()
        except (Exception, asyncio.CancelledError) as error:
            # Work that awaits a cancelled task raises CancelledError too, though this loop was not cancelled.
            if (loop := asyncio.current_task()) and loop.cancelling():
                raise
            log.warning("background_work_failed", error=error)
        await asyncio.sleep(every)
