"""What `repodesk serve` costs with an instant model, beside a bare bot and a bare Temporal.

Run: uv run python -m bench.main_path [COMMIT]

With a commit, it measures that too, for a comparison within one run.
"""

import asyncio
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

from bench.bare_temporal import workflows_a_second
from bench.serving import REPODESK, Bench, Program, latencies, open_bench, spread, throughput, tree_megabytes
from tests.compatibility.released import check_out, released_process

_CHATS, _EACH = 100, 3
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


async def measure(bench: Bench) -> int:
    """Returns the process's id."""
    await (await bench.start()).stop()
    started = time.monotonic()
    process = await bench.start()
    print(f"  warm start to ready:      {time.monotonic() - started:.1f} s")
    await asyncio.sleep(3)
    print(f"  idle process tree (PSS):  {tree_megabytes(process.pid):.0f} MB")
    print(f"  update to final send:     {spread(await latencies(bench))}")
    before, rate = cpu_seconds(process.pid), await throughput(bench, _CHATS, _EACH)
    print(f"  over {_CHATS} chats:           {rate:.1f} requests/s")
    print(f"  its own CPU a request:    {(cpu_seconds(process.pid) - before) / _CHATS / _EACH * 1000:.0f} ms")
    print(f"  tree after the load:      {tree_megabytes(process.pid):.0f} MB", flush=True)
    return process.pid


def temporal_of(pid: int) -> str:
    [server] = [child for child in psutil.Process(pid).children() if child.name() == "temporal"]
    [port] = [word.removeprefix("--port=") for word in server.cmdline() if word.startswith("--port=")]
    return f"127.0.0.1:{port}"


async def main() -> None:
    async with open_bench() as bench:
        print("RepoDesk")
        pid = await measure(bench)
        await asyncio.sleep(7)  # until the sweep has seen the last workflows end
        print(f"its Temporal, bare:         {await workflows_a_second(temporal_of(pid)):.1f} workflows/s")
    for commit in sys.argv[1:]:
        async with open_bench() as bench:
            print(f"RepoDesk at {commit}")
            bench.process = released_process(check_out(commit, bench.folder / "released"))
            await measure(bench)
    async with open_bench() as bench:
        print("a bare bot")
        bench.process = BareBot
        await measure(bench)
    print(f"importing what is required: {seconds_to_run([sys.executable, '-c', _IMPORTS], 3):.1f} s")
    print(f"repodesk --help:            {seconds_to_run([REPODESK, '--help'], 9) * 1000:.0f} ms")


if __name__ == "__main__":
    asyncio.run(main())
