"""A lock between the processes of one host, which the system releases when its holders die."""

import asyncio
import fcntl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

POLL_SECONDS = 0.05


@asynccontextmanager
async def locked(path: Path) -> AsyncIterator[int]:
    """Yields the lock's descriptor. A child that inherits it holds the lock too."""
    with path.open("a") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                await asyncio.sleep(POLL_SECONDS)
        yield file.fileno()
