"""History search over a million messages, and what a long thread costs a turn.

Run: uv run python -m bench.conversations [MESSAGES TURNS]
"""

import asyncio
import itertools
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from uuid import UUID

from activities.history.search import HistoryQuery, search_history
from bench.serving import open_bench, round_trip, spread
from infra.db.database import Database, open_database
from infra.db.migrate import migrate
from infra.embedded.postgres import embedded_postgres
from models.access import Role
from models.chat.runs import Run
from models.rows import new_id, now
from models.workspaces.tables import Member, Workspace

CHAT, PEOPLE, VOCABULARY = -1001234567890, 40, 50_000
START = now() - timedelta(days=90)
COLUMNS = "id created_at workspace_id user_id chat_id topic_id speaker author text context telegram_id"


def word(rank: int) -> str:
    return f"w{rank}x"


def hanzi(rank: int) -> str:
    return chr(0x4E00 + rank % 3000) + chr(0x4E00 + rank * 7919 % 2999)


QUERIES = {
    "a word in half of the messages": HistoryQuery(query=word(1)),
    "a word in 1 of 100": HistoryQuery(query=word(100)),
    "a word in 1 of 250": HistoryQuery(query=word(250)),
    "a rare word": HistoryQuery(query=word(40_000)),
    "a word in none": HistoryQuery(query="absent"),
    "two common words": HistoryQuery(query=f"{word(20)} {word(30)}"),
    "four words that no message has together": HistoryQuery(
        query=" ".join(map(word, (5, 700, 3000, 20_000)))
    ),
    "a common Chinese word": HistoryQuery(query=hanzi(3)),
    "a rare Chinese word": HistoryQuery(query=hanzi(5000)),
    "one Chinese character": HistoryQuery(query=hanzi(900)[0]),
    "a word, by one person": HistoryQuery(query=word(50), person="Member 17"),
    "a word, in one early week": HistoryQuery(query=word(300), until=(START + timedelta(days=7)).date()),
    "one person's latest": HistoryQuery(person="Member 23"),
}


def messages(workspace_id: UUID, count: int) -> Iterator[tuple[object, ...]]:
    """All in one topic, which is the worst case. Words follow Zipf's law, and a tenth are Chinese."""
    chance, ranks = random.Random(5), range(1, VOCABULARY)
    weights = list(itertools.accumulate(1 / rank for rank in ranks))
    for number in range(count):
        drawn = chance.choices(ranks, cum_weights=weights, k=chance.randint(4, 20))
        text = " ".join(map(word, drawn)) if number % 10 else "".join(map(hanzi, drawn))
        at, person = START + timedelta(days=90) * number / count, chance.randint(1, PEOPLE)
        yield new_id(), at, workspace_id, person, CHAT, 0, "person", f"Member {person}", text, "", number + 1


async def load(db: Database, count: int) -> Run:
    async with db.transaction() as tx:
        team = await tx.insert(Workspace(slug="bench", name="Bench"))
        tx.add_all(Member(workspace_id=team.id, user_id=n, role=Role.MEMBER) for n in range(1, PEOPLE + 1))
    connection = await db.connect()
    # Built afterwards only to load faster: the definition is the product's own.
    index = await connection.fetchval("SELECT pg_get_indexdef('ix_messages_words'::regclass)")
    await connection.execute("DROP INDEX ix_messages_words")
    await connection.copy_records_to_table(
        "messages", records=messages(team.id, count), columns=COLUMNS.split()
    )
    await connection.execute(index)
    await connection.execute("VACUUM ANALYZE")
    await connection.close()
    return Run(workspace_id=team.id, user_id=1, chat_id=CHAT, thread_id=new_id(), question_id=new_id())


async def time_searches(db: Database, run: Run) -> None:
    for name, query in QUERIES.items():
        seconds = []
        for _ in range(21):
            started = time.perf_counter()
            async with db.transaction() as tx:
                found = await search_history(tx, run, query)
            seconds.append(time.perf_counter() - started)
        hits = found.count("\n- ")
        print(f"{name}: {spread(seconds[1:])}, first {seconds[0] * 1000:.0f} ms, {hits} shown")


async def search(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with embedded_postgres(Path(folder), print) as url, open_database(url) as db:
            await migrate(db)
            run = await load(db, count)
            print(f"Search in one topic of {count:,} messages")
            await time_searches(db, run)


async def long_thread(turns: int) -> None:
    async with open_bench() as bench:
        await bench.start(OPENAI_CONTEXT_WINDOW=16_000, TELEGRAM_CHAT_INTERVAL_MS=0)
        topic = bench.telegram.private(bench.member().user_id, topic_id=2)
        seconds = [await round_trip(topic, f"Turn {n}: {'and what about this? ' * 8}") for n in range(turns)]
        answers = [call for call in bench.model.calls if call.tools]
        repeated = sum(
            earlier.input_tokens
            for earlier, later in itertools.pairwise(answers)
            if later.turns[: len(earlier.turns)] == earlier.turns
        )
        print(f"{turns} turns of one thread in a 16,000-token context: {spread(seconds)}")
        print(f"summaries: {len(bench.model.calls) - len(answers)}")
        print(f"largest prompt: {max(call.input_tokens for call in bench.model.calls):,} tokens")
        share = repeated / sum(call.input_tokens for call in bench.model.calls)
        print(f"input that repeats the start of the prompt before: {share:.0%}")


async def main() -> None:
    count, turns = map(int, sys.argv[1:] or (1_000_000, 300))
    await search(count)
    await long_thread(turns)


if __name__ == "__main__":
    asyncio.run(main())
