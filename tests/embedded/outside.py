"""What the tests of the embedded servers see from outside: processes, rows and workflows."""

import asyncio
import json
import os
import sys
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import asyncpg
import psutil

ROOT = Path(__file__).parents[2]


@dataclass
class Holder:
    process: asyncio.subprocess.Process
    database: str
    temporal: str
    servers: list[psutil.Process]


@asynccontextmanager
async def holder(home, *, uid=None, environment=()):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "tests.embedded.holder", home, str(uid or os.geteuid())),
        cwd=ROOT,
        env={**os.environ, **dict(environment)},
        stdin=PIPE,
        stdout=PIPE,
        start_new_session=True,
    )
    try:
        database, temporal = json.loads(await process.stdout.readline())
        yield Holder(process, database, temporal, psutil.Process(process.pid).children())
    finally:
        process.stdin.close()
        await process.wait()


async def ask(url, statement):
    connection = await asyncpg.connect(url)
    try:
        return await connection.fetchval(statement)
    finally:
        await connection.close()


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
