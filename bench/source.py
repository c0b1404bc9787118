"""Times the source tools on a real repository: `python -m bench.source PATH`."""

import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from infra.source.mirrors import Mirrors
from tests.source.origin import Origin

QUERIES = (
    "e",
    "import",
    "timeout",
    "get_user",
    "zzqqxx",
    "password reset token expiry",
    "qqa qqb qqc qqd qqe",
)
REPEATS = 9


@asynccontextmanager
async def served(repository: Path) -> AsyncIterator[tuple[Origin, Mirrors]]:
    """A copy of the repository behind HTTP, and an empty folder of mirrors."""
    with tempfile.TemporaryDirectory() as folder:
        async with Origin(Path(folder, "origin")) as origin:
            origin.git("pull", "--quiet", str(repository.absolute()), "HEAD")
            mirrors = Mirrors(Path(folder, "mirrors"))
            try:
                yield origin, mirrors
            finally:
                await mirrors.close()


async def report(name: str, work: Callable[[], Awaitable[object]], repeats: int = REPEATS) -> None:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        await work()
        times.append(1000 * (time.perf_counter() - started))
    median, p95 = statistics.median(times), sorted(times)[int(0.95 * repeats)]
    print(f"{name:44} median {median:8.1f} ms   p95 {p95:8.1f} ms   worst {max(times):8.1f} ms")


async def main(repository: Path) -> None:
    async with served(repository) as (origin, mirrors):
        await report("first clone", partial(mirrors.head, "bench", origin.remote), 1)
        await report("head", partial(mirrors.head, "bench", origin.remote))
        snapshot = await mirrors.snapshot("bench", origin.remote, origin.git("rev-parse", "HEAD"))
        await report("first search after the clone", partial(snapshot.search, "timeout"), 1)
        await report("search while the index builds", partial(snapshot.search, "timeout"))
        await snapshot.symbols.build()
        for query in QUERIES:
            await report(f"search {query!r}", partial(snapshot.search, query))
        files = snapshot.tree.files
        await report("list_files", snapshot.list_files)
        await report("read", partial(snapshot.read, files[len(files) // 2].path))
        print(f"{len(files):,} files, {sum(file.size for file in files) / 2**20:.0f} MB")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
