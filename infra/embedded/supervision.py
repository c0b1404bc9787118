"""Supervises a server: waits until it is ready, restarts it if it dies, and stops it at the end."""

import asyncio
import socket
import subprocess
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Protocol

from infra.embedded.children import Child, Command, exit_status, reap
from infra.embedded.programs import Report
from models.failures import Problem

LOOPBACK = "127.0.0.1"

_START_SECONDS = 180  # room for crash recovery on a slow disk
_LONGEST_PAUSE_SECONDS = 30


class StartFailed(Problem):
    """The server's own program failed, as opposed to a setting that was refused."""


class Server(Protocol):
    @property
    def child(self) -> Child: ...

    async def prepare(self) -> Command:
        """Clear away whatever a crash left, and say how to start."""

    def is_ready(self) -> bool: ...


@asynccontextmanager
async def supervised(server: Server, report: Report) -> AsyncIterator[None]:
    await server.child.stop_leftover()
    process = await _start(server)

    def tell(line: str) -> None:
        with suppress(OSError):  # a log on a full disk must not end the supervision
            report(line)

    async def keep_running() -> None:
        nonlocal process
        while True:
            await exit_status(process, interval=0.25)
            tell(f"{server.child.name} stopped and is being started again. Its log is {server.child.log}")
            process = await _restart(server, tell)
            tell(f"{server.child.name} is running again")

    # A plain task, not a task group: the block may be entered by one task and left by another.
    keeper = asyncio.create_task(keep_running())
    try:
        yield
    finally:
        keeper.cancel()
        await asyncio.wait([keeper])
        await reap(process)


async def run_to_end(child: Child, command: Command) -> None:
    process = _spawn(child, command)
    try:
        if await exit_status(process):
            raise _failed(child, "could not be set up")
    finally:
        await reap(process)


def free_port() -> int:
    """A free port. It is left in TIME_WAIT, so the kernel assigns it to nobody else for a minute."""
    with socket.create_server((LOOPBACK, 0)) as listener, socket.socket() as visitor:
        visitor.connect(listener.getsockname())
        listener.accept()[0].close()
        return int(listener.getsockname()[1])


async def _start(server: Server) -> subprocess.Popen[bytes]:
    process = _spawn(server.child, await server.prepare())
    deadline = time.monotonic() + _START_SECONDS
    try:
        while not server.is_ready():
            if process.poll() is not None:
                raise _failed(server.child, "stopped while starting")
            if time.monotonic() > deadline:
                raise _failed(server.child, f"was not ready after {_START_SECONDS} seconds")
            await asyncio.sleep(0.02)
    except BaseException:
        await reap(process)
        raise
    return process


async def _restart(server: Server, report: Report) -> subprocess.Popen[bytes]:
    pause = 1
    while True:
        try:
            return await _start(server)
        except Exception as problem:
            report(str(problem))
        await asyncio.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)


def _spawn(child: Child, command: Command) -> subprocess.Popen[bytes]:
    try:
        return child.spawn(command)
    except OSError as error:
        raise _failed(child, f"could not be started ({error})") from None


def _failed(child: Child, how: str) -> Problem:
    """The error for a server that failed. It quotes the log, since the demo deletes that as it ends."""
    ending = f", and it ends:\n{words}" if (words := child.last_words()) else ""
    return StartFailed(f"{child.name} {how}. Its log is {child.log}{ending}")
