"""What a flood and a crowd of schedules do to a neighbour, and what they do to Temporal's memory.

Run: uv run python -m bench.fairness [COUNT]
One `repodesk serve` on its embedded servers. COUNT is the size of the flood and the number of schedules.
"""

import asyncio
import statistics
import sys
import time
from collections.abc import Awaitable, Callable

from bench.schedules import schedule
from bench.serving import Bench, open_bench, round_trip, spread, tree_megabytes
from infra.embedded.children import Child
from models.automations.tables import Task
from tests.budgets.teams import new_team

_IDLE_SAMPLES = 40
_FIRST_OWNER = 10_000
_BACKLOG = "SELECT FROM updates WHERE backlog_of IS NOT NULL LIMIT 1"
_WORKFLOWS = "SELECT (SELECT count(*) FROM runs) + (SELECT count(*) FROM occurrences)"


async def neighbour(bench: Bench, goes_on: Callable[[int], Awaitable[bool]]) -> list[float]:
    """Asks twice a second, without waiting for the last answer."""
    asked: list[asyncio.Task[float]] = []
    while len(asked) < 4 or await goes_on(len(asked)):
        asked.append(asyncio.create_task(round_trip(bench.member())))
        await asyncio.sleep(0.5)
    return await asyncio.gather(*asked)


async def idle(bench: Bench) -> list[float]:
    async def is_short(count: int) -> bool:
        return count < _IDLE_SAMPLES

    return await neighbour(bench, is_short)


async def flood(bench: Bench, count: int) -> list[float]:
    """Fifty people of one workspace send their questions at once."""
    team = await new_team(bench)
    seats = [await team.member() for _ in range(50)]
    for number in range(count):
        seats[number % len(seats)].say("How is the total computed?")

    async def has_backlog(asked: int) -> bool:
        return asked % 4 != 0 or bool(await bench.sql(_BACKLOG))

    return await neighbour(bench, has_backlog)


async def schedules(bench: Bench, count: int) -> list[float]:
    owners = range(_FIRST_OWNER, _FIRST_OWNER + count)
    seats = [bench.telegram.private(owner) for owner in owners]
    due = await schedule(bench, owners, [Task.REMINDER, Task.PROMPT, Task.RECAP])
    await asyncio.sleep(due - time.monotonic())

    async def some_are_left(asked: int) -> bool:
        if asked % 60 == 0:
            await print_memory(bench)
        return not all(seat.bot_messages for seat in seats)

    return await neighbour(bench, some_are_left)


async def print_memory(bench: Bench) -> None:
    [(workflows,)], temporal = await bench.sql(_WORKFLOWS), Child("Temporal", bench.home).find()
    assert temporal
    print(f"  after {workflows:,} requests and schedules, Temporal has {tree_megabytes(temporal.pid):.0f} MB")


def p95(seconds: list[float]) -> float:
    return statistics.quantiles(seconds, n=20)[-1]


async def main(count: int) -> None:
    async with open_bench() as bench:
        owners = range(_FIRST_OWNER, _FIRST_OWNER + count)
        bench.env["TELEGRAM_ALLOWED_USERS"] += "," + ",".join(map(str, owners))
        bench.repo.open_issue("It rounds down")
        bench.model.on("Write the recap.", '{"summary": "One issue was opened."}')
        await bench.start()
        for _ in range(5):
            await round_trip(bench.member())
        for load in (flood, schedules):
            before, began = await idle(bench), time.monotonic()
            meanwhile = await load(bench, count)
            print(f"{load.__name__}, for {time.monotonic() - began:.0f} s")
            print(f"  a neighbour before: {spread(before)}")
            print(f"  meanwhile:          {spread(meanwhile)}, longest {max(meanwhile):.1f} s")
            print(f"  p95 is {p95(meanwhile) / p95(before):.1f} times its idle figure", flush=True)
            await bench.idle()
            await print_memory(bench)


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 1000))
