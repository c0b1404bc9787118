"""One API process and its workers, on a PostgreSQL and a Temporal that are not theirs.

Run: uv run python -m bench.scale [workers|streams|flood ...]
BENCH_DATABASE_URL (a superuser's) and BENCH_TEMPORAL_ADDRESS name servers of your own.
"""

import asyncio
import contextlib
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path

import psutil

from bench.serving import ANSWER, Bench, latencies, open_bench, round_trip, spread, throughput, tree_megabytes
from demo.model import Say
from infra.embedded.postgres import embedded_postgres
from infra.embedded.temporal import embedded_temporal
from tests.budgets.teams import new_team
from tests.install import eventually, new_database

_STREAMS = 500
_HELD_SECONDS = 40
_FLOOD = 1000
_CONNECTIONS = "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()"
_SIZE = "SELECT pg_database_size(current_database())"


@contextlib.asynccontextmanager
async def deployment() -> AsyncIterator[Bench]:
    """With one worker."""
    async with contextlib.AsyncExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = os.environ.get("BENCH_DATABASE_URL") or await stack.enter_async_context(
            embedded_postgres(home, lambda _: None)
        )
        temporal = os.environ.get("BENCH_TEMPORAL_ADDRESS") or await stack.enter_async_context(
            embedded_temporal(home, ui_port=None, report=print)
        )
        bench = await stack.enter_async_context(open_bench())
        bench.env |= {"DATABASE_URL": await new_database(postgres), "TEMPORAL_ADDRESS": temporal}
        await bench.run("migrate")
        await asyncio.gather(bench.start("api"), bench.start("worker"))
        yield bench


def cpu_seconds(bench: Bench) -> Counter[str]:
    """So far, of each kind of process that this one has started."""
    commands = {process.pid: process.arguments[0] for process in bench.processes}
    used: Counter[str] = Counter()
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            used[commands.get(process.pid) or process.name()] += sum(process.cpu_times()[:4])
    return used


async def workers(bench: Bench) -> None:
    for count in (1, 2, 3):
        if count > 1:
            await bench.start("worker")
        await throughput(bench, each=1)
        delays = await latencies(bench, 50)
        [(size,)], before = await bench.sql(_SIZE), cpu_seconds(bench)
        rate = await throughput(bench, chats=100, each=3)
        [(connections,)] = await bench.sql(_CONNECTIONS)
        await asyncio.sleep(6)  # the sweep's look at each workflow is part of its cost
        [(grown,)], used = await bench.sql(_SIZE), cpu_seconds(bench) - before
        costs = ", ".join(f"{name} {seconds / 300 * 1000:.0f}" for name, seconds in used.most_common())
        print(f"{count} worker(s): {spread(delays)}; {rate:.1f} requests/s; {connections} connections")
        print(f"  a request: {(grown - size) / 300 / 1000:.1f} kB stored; ms of CPU: {costs}", flush=True)


async def streams(bench: Bench) -> None:
    """Each model call says a word every second for a while, and then waits until all have done so."""
    worker = next(process for process in bench.processes if process.arguments[0] == "worker")
    await throughput(bench, each=1)
    idle, gate, text = tree_megabytes(worker.pid), asyncio.Event(), "word " * 2 * _HELD_SECONDS
    bench.model.on("slowly", Say(text, pace=1, gate=gate))
    seats, earlier = [bench.member() for _ in range(_STREAMS)], len(bench.model.calls)
    for seat in seats:
        seat.say("Answer slowly.")
    await bench.model.until(lambda: len(bench.model.calls) == earlier + _STREAMS, 240)
    started, before = time.monotonic(), cpu_seconds(bench)
    delays = await latencies(bench, 20)
    busy = (cpu_seconds(bench) - before)["worker"] / (time.monotonic() - started)
    [(connections,)] = await bench.sql(_CONNECTIONS)
    print(f"{_STREAMS} streams open: the worker has {tree_megabytes(worker.pid):.0f} MB ({idle:.0f} before)")
    print(f"  and uses {busy:.0%} of a core; {connections} connections; other questions: {spread(delays)}")
    gate.set()
    await eventually(lambda: all(seat.bot_messages for seat in seats), 300)
    await bench.idle()
    whole = sum([message.text for message in seat.bot_messages] == [text.strip()] for seat in seats)
    print(f"  {whole} got their whole answer, once", flush=True)


async def flood(bench: Bench) -> None:
    """Fifty people of one workspace send twenty questions each at once, and a neighbour keeps asking."""
    team = await new_team(bench)
    seats = [await team.member() for _ in range(50)]
    print(f"a neighbour before a flood: {spread(await latencies(bench, 20))}")
    await asyncio.sleep(60 - time.time() % 60)
    for number in range(_FLOOD):
        seats[number % len(seats)].say("How is the total computed?")
    delays, until = [], time.monotonic() + 30
    while time.monotonic() < until:
        delays.append(asyncio.create_task(round_trip(bench.member())))
        await asyncio.sleep(0.5)
    waited = await asyncio.gather(*delays)
    await bench.idle()
    said = Counter(message.text[:16] for seat in seats for message in seat.bot_messages)
    print(f"  over the 30 s after it:   {spread(waited)}, longest {max(waited):.1f} s")
    answered, told = said[ANSWER[:16]], said["Please slow down"]
    print(f"  of {_FLOOD}, {answered} were answered; {told} people were told to slow down")


async def main(names: list[str]) -> None:
    for part in (workers, streams, flood):
        if part.__name__ in names or not names:
            async with deployment() as bench:
                await part(bench)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
