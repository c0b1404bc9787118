"""The whole stack's peak memory while it does the main job on a large repository.

Run: uv run python -m bench.memory [REPOSITORY]
Without a local git repository, it makes one of 100,000 files. It exits with 1 past BENCH_CAP_MB (900).
For a cap by the kernel: BENCH_WRAPPER="systemd-run --user --scope -p MemoryMax=900M -p MemorySwapMax=0"
"""

import asyncio
import contextlib
import os
import re
import shlex
import sys
from collections import Counter
from pathlib import Path

import psutil

from bench.serving import REPODESK, Bench, Program, open_bench
from demo.github import Repository
from demo.model import Use
from tests.coding.scripts import write
from tests.coding.team import Job

_FILES = int(os.environ.get("BENCH_FILES", "100000"))
_CAP_MB = int(os.environ.get("BENCH_CAP_MB", "900"))
_NAME = "acme/large"


class Capped(Program):
    command = (*shlex.split(os.environ.get("BENCH_WRAPPER", "")), REPODESK)


class Peak:
    """`fixed` is what the kernel cannot reclaim without swap. `total` adds mapped files, such as programs."""

    def __init__(self, pid: int) -> None:
        self._root = psutil.Process(pid)
        self.fixed: Counter[str] = Counter()
        self.total = self.highest = 0.0

    async def watch(self) -> None:
        while True:
            await asyncio.to_thread(self._sample)
            await asyncio.sleep(0.25)

    def report(self, step: str) -> None:
        parts = ", ".join(f"{name} {size:.0f}" for name, size in self.fixed.most_common(4))
        print(
            f"{step:22} {self.fixed.total():4.0f} MB ({parts}); with mapped files {self.total:.0f}",
            flush=True,
        )
        self.highest = max(self.highest, self.fixed.total())
        self.fixed, self.total = Counter(), 0

    def _sample(self) -> None:
        fixed: Counter[str] = Counter()
        total = 0.0
        for process in (self._root, *self._root.children(recursive=True)):
            with contextlib.suppress(psutil.Error, OSError, KeyError):
                lines = re.findall(r"(\w+): +(\d+) kB", Path(f"/proc/{process.pid}/smaps_rollup").read_text())
                sizes = {name: int(kilobytes) * 1024 / 1e6 for name, kilobytes in lines}
                fixed[process.name()] += sizes["Pss_Anon"] + sizes["Pss_Shmem"]
                total += sizes["Pss"]
        self.fixed, self.total = max(self.fixed, fixed, key=Counter.total), max(self.total, total)


def generated(bench: Bench) -> Repository:
    """Every file changes in its second commit. One in fifty is code."""

    def files(version: int) -> dict[str, str]:
        return {
            f"part{n % 500}/item{n}.{'txt' if n % 50 else 'py'}": f"def total_{n}():\n    return {version}\n"
            * 8
            for n in range(_FILES)
        }

    repo = bench.github.add_repository(_NAME, files(1))
    repo.commit(files(2))
    return repo


async def use(bench: Bench, tool: str, **arguments: str) -> None:
    member = bench.member()
    while True:
        question = f"{tool}, call {len(bench.model.calls)}."
        bench.model.on(question, Use(tool, repo=_NAME, **arguments), "Done.")
        member.say(question)
        await member.next_message(timeout=400)
        if not (result := bench.model.calls_about(question)[-1].tool_results[0]).startswith("Error"):
            return
        if "still being" not in result:
            raise RuntimeError(result)


async def main(path: str | None = None) -> bool:
    async with open_bench() as bench:
        repo = bench.github.serve_local(_NAME, path) if path else generated(bench)
        first = repo.git.run("rev-list", "--max-parents=0", "HEAD").split()[0]
        bench.process, bench.env["GITHUB_REPOS"] = Capped, _NAME
        peak = Peak((await bench.start()).pid)
        watching = asyncio.create_task(peak.watch())
        for tool, arguments in {
            "search_code": {"query": "total"},
            "map_repository": {},
            "find_code": {"query": "how is the total computed"},
            "compare_refs": {"base": first, "head": repo.default_branch},
        }.items():
            await use(bench, tool, **arguments)
            peak.report(tool)
        await Job(bench, bench.owner, repo).deliver(write("work.txt", "Done."), "It is done.")
        peak.report("a task, to its pull")
        watching.cancel()
    return peak.highest > _CAP_MB


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*sys.argv[1:2])))
