"""How long the panel's pages take with a million runs, all in one workspace and spread over 90 days.

Run: uv run python -m bench.panel
BENCH_RUNS makes it smaller, for a trial.
"""

import asyncio
import os
import re
import time

import asyncpg

from bench.serving import open_bench, round_trip, spread
from tests.admin.client import PASSWORD, Api, browser, operator
from tests.install import Install

RUNS = int(os.environ.get("BENCH_RUNS", "1000000"))
_SAMPLES = 10
_COLUMNS = """
    SELECT column_name, data_type FROM information_schema.columns
    WHERE table_schema = 'public' AND table_name = $1 AND is_identity = 'NO' AND is_generated = 'NEVER'
"""
_INDEXES = "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = $1 AND indexname LIKE 'ix%'"
_LINKS = ("id", "subject_id", "effect_id")


def _copy_of(column: str, kind: str, runs: int) -> str:
    """The value in the copy that is n steps old. An id begins with its time, as real ones do."""
    age = f"n * {90 * 86_400_000 // runs}"
    if column in _LINKS:
        start = f"lpad(to_hex({int(time.time())}000 - {age}), 12, '0')"
        return f"({start} || right(replace({column}::text, '-', ''), 20))::uuid"
    if kind.startswith("timestamp"):
        return f"{column} - {age} * interval '1 ms'"
    return {
        "month": f"date_trunc('month', created_at - {age} * interval '1 ms')",
        "key": "n || ':' || key",
        "batch_id": "id",  # its facts were sought long ago
        "amount": "0.001",
    }.get(column, f'"{column}"')


async def fill(install: Install, runs: int) -> None:
    """Copies the latest request's run, one of its effects and its charge."""
    db = await asyncpg.connect(install.database_url)
    await db.execute("SET session_replication_role = replica")  # checking references would take minutes
    copies = {table: await db.fetch(_COLUMNS, table) for table in ("runs", "effects", "charges")}
    values = {column: _copy_of(column, kind, runs) for columns in copies.values() for column, kind in columns}
    for table, columns in copies.items():
        indexes = await db.fetch(_INDEXES, table)
        async with db.transaction():
            for name, _ in indexes:
                await db.execute(f"DROP INDEX {name}")
            await db.execute(
                f"INSERT INTO {table} ({', '.join(name for name, _ in columns)}) "
                f"SELECT {', '.join(values[name] for name, _ in columns)} "
                f"FROM (SELECT * FROM {table} ORDER BY id DESC LIMIT 1) latest, "
                f"generate_series({runs}::bigint, 1, -1) n"
            )
            for _, definition in indexes:
                await db.execute(definition)
        await db.execute(f"VACUUM ANALYZE {table}")
    await db.close()


async def measure(session: Api, samples: int) -> None:
    """Every page in the menu, one run, and the filters that match nothing and so could read everything."""
    home = "/admin/workspaces/default"
    menu = re.search(r"<nav.*</nav>", (await session.send("GET", home)).body, re.S)
    assert menu
    run = re.findall(rf"{home}/runs/[\w-]+", (await session.send("GET", f"{home}/runs")).body)[-1]
    rare = [f"{home}/runs?state=failed", f"{home}/effects?state=unknown", f"{home}/runs?user_id=1"]
    for url in dict.fromkeys([*re.findall(r'href="([^"]+)"', menu[0]), run, *rare]):
        seconds = []
        for _ in range(samples + 1):
            started = time.monotonic()
            assert (await session.send("GET", url)).status == 200, url
            seconds.append(time.monotonic() - started)
        print(f"{url.removeprefix(home)[:32] or '/':34} {spread(seconds[1:])}", flush=True)


async def main() -> None:
    async with open_bench() as bench:
        process = await bench.start(TELEGRAM_ALLOWED_USERS="1000,2000")
        await round_trip(bench.member())
        await bench.idle()
        await fill(bench, RUNS)
        await (await operator(bench)).put("/workspaces/default/budget", {"version": 0, "per_month": 10_000})
        token = re.findall(r"/admin/claim/(\w+)", process.stdout)[0]
        signed_in = await browser(bench, "/claim", token=token, password=PASSWORD)
        print(f"{(await bench.sql('SELECT count(*) FROM runs'))[0][0]:,} runs")
        await measure(Api(bench, prefix="", headers=signed_in.headers), _SAMPLES)


if __name__ == "__main__":
    asyncio.run(main())
