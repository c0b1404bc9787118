"""Waits for a file lock without holding up the event loop."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from infra.file_locks import try_lock

POLL_SECONDS = 0.05


@asynccontextmanager
async def locked(path: Path) -> AsyncIterator[int]:
    """Yields the lock's descriptor. A child that inherits it holds the lock too."""
    with path.open("a") as file:
        while not try_lock(file):  # noqa: ASYNC110 (a blocked thread could not be cancelled)
            await asyncio.sleep(POLL_SECONDS)
        yield file.fileno()
