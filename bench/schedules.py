"""Many schedules that are due at the same instant, and what they do to chat meanwhile.

Run: uv run python -m bench.schedules [COUNT [reminder|prompt|recap ...]]
Each has a private chat of its own. Several tasks are dealt in turn; by default all three.
"""

import asyncio
import itertools
import sys
import time
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from bench.serving import Bench, latencies, open_bench, round_trip, spread
from infra.db import workspaces
from infra.db.database import open_database
from infra.db.schema import schema
from models.automations.recurrence import Recurrence, Repeat
from models.automations.tables import Automation, Plan, Task
from models.rows import now

_FIRST_OWNER = 10_000
_LEAD = timedelta(seconds=10)
_GIVE_UP_SECONDS = 420


async def schedule(bench: Bench, owners: range, tasks: Sequence[Task]) -> float:
    """Stores them as their approvals would. Returns when they are due, on the monotonic clock."""
    schema()  # loads the tables that these rows refer to
    async with open_database(bench.database_url) as db, db.transaction() as tx:
        workspace, due = await workspaces.lock_default(tx), (now() + _LEAD).replace(microsecond=0)
        when = Recurrence(repeat=Repeat.DAILY, time=due.time(), zone="UTC")
        tx.add_all(
            Automation(
                workspace_id=workspace.id,
                user_id=owner,
                chat_id=owner,
                plan=Plan(task=task, text="How is the total computed?", when=when),
                next_at=due,
                covered_until=due - timedelta(days=1),
            )
            for owner, task in zip(owners, itertools.cycle(tasks))
        )
    return time.monotonic() + (due - now()).total_seconds()


async def main(count: int, tasks: Sequence[Task]) -> None:
    owners = range(_FIRST_OWNER, _FIRST_OWNER + count)
    async with open_bench() as bench:
        bench.env["TELEGRAM_ALLOWED_USERS"] += "," + ",".join(map(str, owners))
        seats = [bench.telegram.private(owner) for owner in owners]
        bench.repo.open_issue("It rounds down")
        bench.model.on("Write the recap.", '{"summary": "One issue was opened."}')
        await bench.start()
        print(f"chat before:     {spread(await latencies(bench, 20))}")
        due = await schedule(bench, owners, tasks)
        await asyncio.sleep(due - time.monotonic())
        chat: list[float] = []
        while len(chat) < 2 or not all(seat.bot_messages for seat in seats):
            if time.monotonic() > due + _GIVE_UP_SECONDS:
                break
            chat.append(await round_trip(bench.member()))
            await asyncio.sleep(0.5)
        await bench.idle()
        await asyncio.sleep(2)
        arrivals = [seat.bot_messages[0].at - due for seat in seats if seat.bot_messages]
        states = Counter(state for (state,) in await bench.sql("SELECT state FROM occurrences"))
        print(f"chat meanwhile:  {spread(chat)}, over {len(chat)} questions")
        print(f"{count} schedules: {dict(states)}, {sum(len(seat.bot_messages) for seat in seats)} messages")
        print(f"first after {min(arrivals):.1f} s, last after {max(arrivals):.1f} s")


if __name__ == "__main__":
    size, *names = sys.argv[1:] or ["1000"]
    asyncio.run(main(int(size), [Task(name) for name in names or ["reminder", "prompt", "recap"]]))
