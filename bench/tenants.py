"""Whether the main path slows down with 1,000 workspaces and a million messages.

Two installations answer in turn, so that whatever else the machine does falls on both alike.

Run: uv run python -m bench.tenants [FOLDER]
A folder keeps the full installation's data, so that the next run need not fill it again.
BENCH_REQUESTS and BENCH_SAMPLES make it smaller, for a trial.
"""

import asyncio
import os
import statistics
import sys
import time
from pathlib import Path
from uuid import UUID

import asyncpg

from bench.serving import Bench, open_bench, round_trip, spread

WORKSPACES = 1000
PEOPLE = 10_000
MEASURED_PEOPLE = 2000  # ids 2000 to 3999, in the default workspace; the past is theirs too
REQUESTS = int(os.environ.get("BENCH_REQUESTS", "500000"))  # each leaves a question and an answer
# How many requests have left rows in each. The ledger's tables hold the latest only, to save time.
TABLES = dict.fromkeys(("threads", "messages", "runs"), REQUESTS) | dict.fromkeys(
    ("deliveries", "sent_messages", "effects", "charges"), REQUESTS // 5
)
SAMPLES = int(os.environ.get("BENCH_SAMPLES", "150"))

_WARM_UP = 10
_PERSON = f"(2000 + n % {PEOPLE})"
_WORKSPACE = f"lpad(to_hex(n % {PEOPLE} % {WORKSPACES - 1}), 32, '0')::uuid"
_TENANTS = f"""
    INSERT INTO workspaces (id, created_at, version, slug, name, paused, timezone, settings)
    SELECT {_WORKSPACE}, now(), 1, 'team-' || n, 'Team ' || n, false, 'UTC', '{{}}'
    FROM generate_series(0, {WORKSPACES - 2}) n;
    INSERT INTO members
        (id, created_at, version, workspace_id, user_id, name, role, from_settings, switches, erased_before)
    SELECT gen_random_uuid(), now(), 1, {_WORKSPACE}, {_PERSON}, '', 'member', false, '{{}}', 0
    FROM generate_series({MEASURED_PEOPLE}, {PEOPLE - 1}) n
"""
_COLUMNS = """
    SELECT column_name, data_type FROM information_schema.columns
    WHERE table_schema = 'public' AND table_name = $1 AND is_identity = 'NO' AND is_generated = 'NEVER'
"""
_INDEXES = "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = $1 AND indexname LIKE 'ix%'"
_VARIED = {
    "workspace_id": f"CASE WHEN n % {PEOPLE} < {MEASURED_PEOPLE} THEN workspace_id ELSE {_WORKSPACE} END",
    "user_id": _PERSON,
    "chat_id": _PERSON,
    "message_id": "1000000000 + n",
    "telegram_id": "telegram_id + 1000000000 + n",
    "key": "n || ':' || key",
    "text": "text || ' topic' || n % 5000",
    "batch_id": "id",  # its facts were sought long ago
}


def _copy_of(column: str, kind: str) -> str:
    """The value in the nth copy. Copies are ten seconds apart, and their ids keep their links and order."""
    if column in _VARIED:
        return _VARIED[column]
    if kind == "uuid":
        copied = f"(lpad(to_hex(n), 12, '0') || right(replace({column}::text, '-', ''), 20))::uuid"
        return f"CASE WHEN {column} = ANY($1::uuid[]) THEN {copied} ELSE {column} END"
    if kind.startswith("timestamp"):
        return f"{column} - ({REQUESTS} - n) * interval '10 s'"
    return f'"{column}"'


async def fill(bench: Bench) -> None:
    """Copies the rows that one real request left, so that it follows the schema by itself."""
    process = await bench.start()
    await round_trip(bench.member())
    await bench.idle()
    db = await asyncpg.connect(bench.database_url)
    await db.execute("SET session_replication_role = replica")  # checking references would take minutes
    with_ids = " UNION ALL ".join(f"SELECT id FROM {table}" for table in TABLES if table != "sent_messages")
    originals = [row_id for (row_id,) in await db.fetch(with_ids)]
    async with db.transaction():
        await db.execute(_TENANTS)
        for table, count in TABLES.items():
            await _copy_rows(db, table, count, originals)
    await db.execute("VACUUM ANALYZE")
    await db.execute("CHECKPOINT")
    await db.close()
    await process.stop()


async def _copy_rows(db: asyncpg.Connection, table: str, count: int, originals: list[UUID]) -> None:
    columns, indexes = await db.fetch(_COLUMNS, table), await db.fetch(_INDEXES, table)
    names = ", ".join(f'"{name}"' for name, _ in columns)
    values = ", ".join(_copy_of(*column) for column in columns)
    numbers = f"generate_series({REQUESTS - count + 1}, {REQUESTS}) n"
    for name, _ in indexes:
        await db.execute(f"DROP INDEX {name}")
    await db.execute(f"INSERT INTO {table} ({names}) SELECT {values} FROM {numbers}, {table}", originals)
    for _, definition in indexes:
        await db.execute(definition)


async def compare(empty: Bench, full: Bench) -> None:
    seconds: dict[Bench, list[float]] = {empty: [], full: []}
    for turn in range(_WARM_UP + SAMPLES):
        for bench in (empty, full) if turn % 2 else (full, empty):
            seconds[bench].append(await round_trip(bench.member()))
            await asyncio.sleep(0.03)
    on_empty, on_full = seconds[empty][_WARM_UP:], seconds[full][_WARM_UP:]
    print(f"empty database:  {spread(on_empty)}")
    print(f"full database:   {spread(on_full)}")
    print(f"difference:      {statistics.median(on_full) / statistics.median(on_empty) - 1:+.0%}")


async def main(folder: str | None = None) -> None:
    async with open_bench() as empty, open_bench() as full:
        if folder:
            full.home = Path(folder).resolve()
            full.env["REPODESK_HOME"] = str(full.home)
        if not full.home.exists():
            started = time.monotonic()
            await fill(full)
            print(f"filled in {time.monotonic() - started:.0f} s", flush=True)
        await asyncio.gather(empty.start(), full.start())
        counts = [
            f"{(await full.sql(f'SELECT count(*) FROM {t}'))[0][0]:,} {t}" for t in ("workspaces", *TABLES)
        ]
        print(", ".join(counts), flush=True)
        await compare(empty, full)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:2]))
