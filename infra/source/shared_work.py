"""Background work that callers share, and that outlives any one of them."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from functools import partial
from typing import Any, TypeVar

from infra.logs import log

T = TypeVar("T")


class SharedWork:
    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Task[Any]] = {}

    def start(self, name: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
        """The job of that name, started unless it is running."""
        if name not in self._running:
            self._running[name] = asyncio.create_task(work())
            self._running[name].add_done_callback(partial(self._ended, name))
        return self._running[name]

    async def share(self, name: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        return await asyncio.shield(self.start(name, work))

    async def close(self) -> None:
        while jobs := list(self._running.values()):
            for job in jobs:
                job.cancel()
            await asyncio.wait(jobs)

    def _ended(self, name: Hashable, job: asyncio.Task[Any]) -> None:
        del self._running[name]
        if not job.cancelled() and (error := job.exception()):
            log.warning("source_job_failed", cause=getattr(error, "cause", None), error=error)
