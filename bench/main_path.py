"""What `repodesk serve` costs with an instant model, beside a bare bot and a bare Temporal.

Run: uv run python -m bench.main_path [COMMIT]

With a commit, it measures that too. All take turns over five rounds, since a machine's speed drifts.
"""

import asyncio
import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import psutil

from bench.bare_temporal import workflows_a_second
from bench.serving import REPODESK, Bench, Program, latencies, open_bench, spread, throughput, tree_megabytes
from tests.compatibility.released import check_out, released_process

_ROUNDS, _ONE_AT_A_TIME, _CHATS, _EACH = 5, 30, 100, 2
_IMPORTS = """
import aiogram, asyncpg, cryptography.hazmat.primitives.ciphers, fastapi, githubkit, mistletoe, openai
import os, pydantic_settings, sqlmodel, temporalio.client, temporalio.worker
os._exit(0)  # tearing them down is no part of a start
"""


class BareBot(Program):
    command = (sys.executable, Path(__file__).with_name("bare_bot.py"))
    ready_line = "The bot is ready."


def seconds_to_run(command: Sequence[str | Path], times: int) -> float:
    def once() -> float:
        started = time.monotonic()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.monotonic() - started

    return statistics.median(once() for _ in range(times))


def cpu_seconds(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:2])


@dataclass
class Contender:
    name: str
    bench: Bench
    pid: int
    start_seconds: float
    idle_megabytes: float
    delays: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)
    cpu_seconds: float = 0

    @classmethod
    async def start(cls, name: str, bench: Bench) -> Self:
        await (await bench.start()).stop()
        started = time.monotonic()
        pid = (await bench.start()).pid
        took = time.monotonic() - started
        await asyncio.sleep(3)
        return cls(name, bench, pid, took, tree_megabytes(pid))

    async def take_turn(self) -> None:
        self.delays += await latencies(self.bench, _ONE_AT_A_TIME)
        before = cpu_seconds(self.pid)
        self.rates.append(await throughput(self.bench, _CHATS, _EACH))
        self.cpu_seconds += cpu_seconds(self.pid) - before
        await asyncio.sleep(7)  # until the sweep has seen the last workflows end

    def report(self) -> None:
        print(self.name)
        print(f"  warm start to ready:      {self.start_seconds:.1f} s")
        print(f"  idle process tree (PSS):  {self.idle_megabytes:.0f} MB")
        print(f"  update to final send:     {spread(self.delays)}")
        print(f"  over {_CHATS} chats:           {a_second(self.rates)}")
        print(f"  its own CPU a request:    {self.cpu_seconds / _ROUNDS / _CHATS / _EACH * 1000:.0f} ms")
        print(f"  tree after the load:      {tree_megabytes(self.pid):.0f} MB")


def a_second(rates: Sequence[float]) -> str:
    return f"{statistics.median(rates):.1f} a second ({', '.join(f'{rate:.1f}' for rate in rates)})"


def temporal_of(pid: int) -> str:
    [server] = [child for child in psutil.Process(pid).children() if child.name() == "temporal"]
    [port] = [word.removeprefix("--port=") for word in server.cmdline() if word.startswith("--port=")]
    return f"127.0.0.1:{port}"


async def main() -> None:
    async with contextlib.AsyncExitStack() as stack:
        ours, bare, *others = [
            await stack.enter_async_context(open_bench()) for _ in range(len(sys.argv) + 1)
        ]
        bare.process = BareBot
        contenders = [await Contender.start("RepoDesk", ours)]
        for commit, bench in zip(sys.argv[1:], others, strict=True):
            bench.process = released_process(check_out(commit, bench.folder / "released"))
            contenders.append(await Contender.start(f"RepoDesk at {commit}", bench))
        contenders.append(await Contender.start("a bare bot", bare))
        temporal_rates = []
        for number in range(_ROUNDS):
            for contender in reversed(contenders) if number % 2 else contenders:
                await contender.take_turn()
            temporal_rates.append(await workflows_a_second(temporal_of(contenders[0].pid), each=_EACH))
        for contender in contenders:
            contender.report()
    print(f"workflows on bare Temporal: {a_second(temporal_rates)}")
    print(f"importing what is required: {seconds_to_run([sys.executable, '-c', _IMPORTS], 3):.1f} s")
    print(f"repodesk --help:            {seconds_to_run([REPODESK, '--help'], 9) * 1000:.0f} ms")


if __name__ == "__main__":
    asyncio.run(main())
