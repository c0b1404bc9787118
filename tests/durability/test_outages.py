"""However a lost connection shows itself, it counts as an outage, or work would be given up as faulty."""

import asyncio
import contextlib
from urllib.parse import urlsplit

import pytest
from sqlalchemy import func, select, text

from infra.db.database import Database, is_outage, open_database
from tests.install import eventually

NOW = select(func.now())


@contextlib.asynccontextmanager
async def slow_to_hang_up(url):
    """Another URL of the same server. Its last words come through, and the connection ends a second later."""
    far, writers = urlsplit(url), []

    async def pipe(reader, writer):
        writers.append(writer)
        with contextlib.suppress(ConnectionError):
            while chunk := await reader.read(65536):
                writer.write(chunk)
                last_words.append(b"FATAL" in chunk)
        await asyncio.sleep(1)
        writer.close()

    async def carry(reader, writer):
        far_reader, far_writer = await asyncio.open_connection(far.hostname, far.port)
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    last_words = []
    relay = await asyncio.start_server(carry, "127.0.0.1", 0)
    port = relay.sockets[0].getsockname()[1]
    try:
        yield far._replace(netloc=f"{far.username}:{far.password}@127.0.0.1:{port}").geturl(), last_words
    finally:
        for each in (relay, *writers):
            each.close()


@pytest.mark.parametrize("query", [lambda tx: tx.run(NOW), lambda tx: tx.exec(NOW)], ids=["run", "exec"])
async def test_a_query_just_after_the_server_has_ended_its_transaction_meets_an_outage(servers, query):
    async with slow_to_hang_up(servers[0]) as (url, last_words), open_database(url) as db:
        with contextlib.suppress(Exception):  # ending the transaction fails too
            async with db.transaction() as tx:
                await query(tx)
                await tx.exec(text("SET LOCAL idle_in_transaction_session_timeout = '1ms'"))
                await eventually(lambda: any(last_words))
                await asyncio.sleep(0.05)  # for the driver to read them
                with pytest.raises(Exception) as ended:
                    await query(tx)

    assert is_outage(ended.value), repr(ended.value)


async def test_a_database_that_does_not_answer_is_an_outage_and_an_unreadable_file_is_not(tmp_path):
    async with contextlib.aclosing(Database(f"postgresql:///repodesk?host={tmp_path}")) as db:
        with pytest.raises(OSError) as unreachable:
            async with db.transaction() as tx:
                await tx.exec(NOW)
    with pytest.raises(OSError) as unreadable:
        tmp_path.read_text()

    assert is_outage(unreachable.value) and not is_outage(unreadable.value)
