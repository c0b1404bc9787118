"""Times `find_code` on a repository: `python -m bench.find_code_speed PATH [COPIES]`.

With COPIES, each file is there that many times, and each copy differs, so that no blob is shared.
"""

import asyncio
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from infra.source.find import best_files, best_passages, read_question
from infra.source.mirrors import Mirrors
from infra.source.snapshot import Snapshot
from tests.source.origin import Origin

QUESTIONS = (
    "how are passwords hashed",
    "where is the session cookie set",
    "QuerySet",
    "how does the request get matched to a view",
    "detecting changes to model fields for a migration",
    "cache keys and their expiry",
    "retry a failed connection",
)
BUG_REPORT = """Filtering on an annotation after values() gives a wrong GROUP BY
When I call annotate() with a Subquery, then values() and then filter() on the result, the query that is
generated has the subquery's columns in its GROUP BY clause. PostgreSQL then raises ProgrammingError, and
SQLite returns too many rows. It worked in the previous release. I expected one row for each customer, with
the total of their orders. Removing order_by() from the model's Meta options makes no difference."""


def cpu_seconds() -> float:
    """Of this process and its finished children, so it does not depend on the machine's load."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


async def report(name: str, *works: Callable[[], Awaitable[object]]) -> None:
    clock, cpu = [], []
    for work in works:
        started, used = time.perf_counter(), cpu_seconds()
        await work()
        clock.append(1000 * (time.perf_counter() - started))
        cpu.append(1000 * (cpu_seconds() - used))
    figures = (f"{statistics.median(each):8.0f} ms (worst {max(each):6.0f})" for each in (clock, cpu))
    print("{:28} clock {}   CPU {}".format(name, *figures), flush=True)


def fill(origin: Origin, repository: Path, copies: int) -> str:
    listed = subprocess.run(["git", "-C", repository, "ls-files", "-z"], capture_output=True, check=True)
    names = [name for name in listed.stdout.decode().split("\0") if (repository / name).is_file()]
    for copy in range(copies):
        for name in names:
            path = origin.folder / (f"copy{copy}" if copy else "") / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes((repository / name).read_bytes() + b"\n" * copy)
    origin.git("config", "gc.auto", "0")
    origin.git("config", "pack.window", "0")  # copies would otherwise be sent as tiny deltas
    return origin.commit({})


async def ask(snapshot: Snapshot, question: str) -> None:
    await best_passages({"": (snapshot, await best_files(snapshot, read_question(question)))})


async def main(repository: Path, copies: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with Origin(Path(folder, "origin")) as origin:
            commit, mirrors = fill(origin, repository, copies), Mirrors(Path(folder, "mirrors"))
            snapshot = await mirrors.snapshot("bench", origin.remote, commit)
            files = snapshot.tree.files
            print(f"{len(files):,} files, {sum(file.size for file in files) / 2**20:.0f} MB")
            await report("first index", snapshot.symbols.build)
            await report("first question", partial(ask, snapshot, QUESTIONS[0]))
            await report("a question", *(partial(ask, snapshot, question) for question in QUESTIONS * 3))
            await report("a bug report", *[partial(ask, snapshot, BUG_REPORT)] * 3)

            async def update(commit: str) -> None:
                await (await mirrors.snapshot("bench", origin.remote, commit)).symbols.build()

            pushes = [origin.commit({"pushed.py": f"def version_{number}(): ...\n"}) for number in range(3)]
            await report("one-file push, with fetch", *(partial(update, push) for push in pushes))
            await mirrors.close()
            size = sum(file.stat().st_size for file in Path(folder).glob("mirrors/*/symbols-*"))
    own, child = (
        resource.getrusage(who).ru_maxrss / 1024 for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    print(f"index on disk {size / 2**20:.0f} MB; peak memory {own:.0f} MB, and {child:.0f} MB in one child")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1))
