"""Tells a waiting task, in any process, that something changed and it should look again."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from uuid import UUID

import asyncpg

CHANNEL = "repodesk"
_PING_SECONDS = 2


class Notifications:
    def __init__(self, connect: Callable[[], Awaitable[asyncpg.Connection]]) -> None:
        self._connect = connect
        self._watchers: defaultdict[str, set[asyncio.Event]] = defaultdict(set)

    @contextlib.contextmanager
    def watch(self, topic: UUID | str) -> Iterator[asyncio.Event]:
        """The event is a hint and can be set needlessly. PostgreSQL's rows say what happened."""
        changed = asyncio.Event()
        watchers = self._watchers[str(topic)]
        watchers.add(changed)
        try:
            yield changed
        finally:
            watchers.remove(changed)
            if not watchers:
                del self._watchers[str(topic)]

    async def listen(self) -> None:
        """Runs until the connection is lost."""
        connection = await self._connect()
        try:
            await connection.add_listener(
                CHANNEL, lambda _connection, _pid, _channel, topic: self._wake(topic)
            )
            for topic in self._watchers:  # whatever was said while nobody listened is gone
                self._wake(topic)
            while True:
                await asyncio.sleep(_PING_SECONDS)
                await connection.execute("SELECT 1", timeout=10)
        finally:
            connection.terminate()

    def _wake(self, topic: str) -> None:
        for changed in self._watchers.get(topic, ()):
            changed.set()
