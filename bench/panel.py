"""How long the panel's pages, retention and erasure take with a million requests of 1,000 people in 90 days.

Run: uv run python -m bench.panel [FOLDER]
With a folder, the first run only fills it, and later ones measure there. BENCH_RUNS makes it smaller.
"""

import asyncio
import contextlib
import os
import re
import sys
import time
from collections.abc import AsyncIterator
from pathlib import Path

import asyncpg
from sqlalchemy import select

from bench.serving import Bench, open_bench, round_trip, spread
from infra.db import retention, tallies
from infra.db.database import open_database, table_of
from models.providers.spending import Charge
from tests.admin.client import PASSWORD, Api, browser, operator

RUNS = int(os.environ.get("BENCH_RUNS", "1000000"))
_SAMPLES = 10
_COPIED = ("threads", "messages", "runs", "deliveries", "effects", "charges")
_COLUMNS = """
    SELECT column_name, data_type FROM information_schema.columns
    WHERE table_schema = 'public' AND table_name = $1 AND is_identity = 'NO' AND is_generated = 'NEVER'
"""
_INDEXES = "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = $1 AND indexname LIKE 'ix%'"
_LINKS = ("id", "subject_id", "effect_id", "thread_id", "question_id", "answer_id")
_HOME = "/admin/workspaces/default"
# Filters that match nothing, and so could read everything.
_RARE = (
    *("runs?state=failed", "runs?user_id=1", "runs?user_id=2500&state=failed"),
    *("effects?state=unknown", "effects?kind=review", "usage?state=estimated"),
)


def _copy_of(column: str, kind: str, moment: int) -> str:
    """The value in the copy that is n steps old. An id begins with its time, as real ones do."""
    age = f"n * {90 * 86_400_000 // RUNS}"
    if column in _LINKS:
        start = f"lpad(to_hex({moment}000 - {age}), 12, '0')"
        return f"({start} || right(replace({column}::text, '-', ''), 20))::uuid"
    if kind.startswith("timestamp"):
        return f"{column} - {age} * interval '1 ms'"
    return {
        "month": f"date_trunc('month', created_at - {age} * interval '1 ms')",
        "key": "n || ':' || key",
        "batch_id": "id",  # its facts were sought long ago
        "amount": "0.001",
        "member_id": "CASE WHEN n % 1000 = 0 THEN member_id END",
        "user_id": "user_id + n % 1000",
        "chat_id": "chat_id + n % 1000",
        "text": "left(text, 20)",
        "tallied": f"{age} > 3600000",
    }.get(column, f'"{column}"')


async def _copy(db: asyncpg.Connection, table: str, moment: int) -> None:
    columns, indexes = await db.fetch(_COLUMNS, table), await db.fetch(_INDEXES, table)
    async with db.transaction():
        for name, _ in indexes:
            await db.execute(f"DROP INDEX {name}")
        await db.execute(
            f"INSERT INTO {table} ({', '.join(name for name, _ in columns)}) "
            f"SELECT {', '.join(_copy_of(name, kind, moment) for name, kind in columns)} "
            f"FROM generate_series({RUNS}::bigint, 1, -1) n, {table}"
        )
        for _, definition in indexes:
            await db.execute(definition)
    await db.execute(f"VACUUM ANALYZE {table}")


async def fill(bench: Bench) -> None:
    """Copies every row that one real request left."""
    process = await bench.start()
    team = await (await operator(bench)).workspace()
    await team.put("/settings/retention", {"version": (await team.get())["version"], "days": 90})
    token = re.findall(r"/admin/claim/(\w+)", process.stdout)[0]
    await browser(bench, "/claim", token=token, password=PASSWORD)
    await round_trip(bench.member())
    await bench.idle()
    await team.put("/budget", {"version": 0, "per_month": 10_000})
    async with open_database(bench.database_url) as db:
        connection, moment = await db.connect(), int(time.time())
        await connection.execute("SET session_replication_role = replica")  # no references are checked
        for table in _COPIED:
            await _copy(connection, table, moment)
        await connection.close()
        async with db.transaction() as tx:
            charges = table_of(Charge)
            await tallies.add(tx, select(charges).where(charges.c.tallied).subquery())
    await process.stop()


async def _links(session: Api, url: str, within: str) -> list[str]:
    part = re.search(within, (await session.send("GET", url)).body, re.S)
    return re.findall(r'href="([^"]+)"', part[0]) if part else []


async def time_pages(session: Api) -> None:
    """Every page in the menu, one run, and the rare filters."""
    menu = await _links(session, _HOME, r"<nav.*</nav>")
    tabs = [tab for entry in menu for tab in await _links(session, entry, r'<ul class="tabs">.*?</ul>')]
    run = re.findall(rf"{_HOME}/runs/[\w-]+", (await session.send("GET", f"{_HOME}/runs")).body)[-1]
    rare = [f"{_HOME}/{query}" for query in _RARE]
    for url in dict.fromkeys([*menu, *tabs, run, *rare]):
        seconds = []
        for _ in range(_SAMPLES + 1):
            started = time.monotonic()
            assert (await session.send("GET", url)).status == 200, url
            seconds.append(time.monotonic() - started)
        print(f"{url.removeprefix(_HOME)[:32] or '/':34} {spread(seconds[1:])}", flush=True)


@contextlib.asynccontextmanager
async def timing(bench: Bench, what: str) -> AsyncIterator[None]:
    count = "SELECT count(*) FROM runs"
    ((before,),), started = await bench.sql(count), time.monotonic()
    yield
    seconds, ((after,),) = time.monotonic() - started, await bench.sql(count)
    print(f"{what:34} {seconds:.2f} s, {before - after:,} of {before:,} requests deleted", flush=True)


async def time_deleting(bench: Bench) -> None:
    team = await (await operator(bench)).workspace()
    async with open_database(bench.database_url) as db:
        await retention.expire(db)
        async with timing(bench, "retention with nothing due"):
            await retention.expire(db)
        kept = await team.get("/settings/retention")
        await team.put("/settings/retention", kept | {"days": kept["days"] - 1})
        async with timing(bench, "retention of one day"):
            await retention.expire(db)
    ((user_id,),) = await bench.sql("SELECT user_id FROM runs ORDER BY id DESC LIMIT 1")
    seat = bench.telegram.private(user_id)
    seat.say("/privacy delete")
    card = await seat.next_message()
    async with timing(bench, "erasing a person"):
        await seat.tap(card, "Erase my data")
        await seat.next_message()


async def main(folder: str | None = None) -> None:
    async with open_bench() as bench:
        if folder:
            bench.home = Path(folder).resolve()
            bench.env["REPODESK_HOME"] = str(bench.home)
        if not bench.home.exists():
            await fill(bench)
            if folder:
                return
        await bench.start()
        # Each run's stand-in counts its updates and messages from the start.
        await bench.sql("TRUNCATE updates, sent_messages")
        signed_in = await browser(bench, "/session", name="admin", password=PASSWORD)
        await time_pages(Api(bench, prefix="", headers=signed_in.headers))
        await time_deleting(bench)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:2]))
