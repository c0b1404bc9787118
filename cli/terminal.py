"""Terminal output, and clean shutdown on a signal."""

import asyncio
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

import typer
import uvloop

from models.failures import Problem

T = TypeVar("T")

_STOP_SECONDS = 55  # the systemd unit allows 60


def say(line: str) -> None:
    print(line, flush=True)


def note(line: str) -> None:
    """Progress, which stays out of what a script captures. On a full disk it is dropped."""
    with contextlib.suppress(OSError):
        print(line, file=sys.stderr, flush=True)


def run(command: Coroutine[Any, Any, T], *, until_stopped: bool = False) -> T:
    """The first SIGINT, SIGTERM or SIGHUP cancels the command, and later ones leave it to tidy up.

    A server that is still tidying up after about a minute is ended, which is as safe as any crash.
    """
    try:
        return uvloop.run(_cancel_on_signal(command, until_stopped))
    except asyncio.CancelledError:
        raise typer.Exit(0 if until_stopped else 130) from None
    except ExceptionGroup as group:
        problems = [error for error in group.exceptions if isinstance(error, Problem)]
        raise (problems[0] if problems else group) from None


async def _cancel_on_signal(command: Coroutine[Any, Any, T], has_deadline: bool) -> T:
    task = asyncio.create_task(command)
    deadline = threading.Timer(_STOP_SECONDS, _exit_at_once)
    deadline.daemon = True

    def stop() -> None:
        if has_deadline and not deadline.ident:
            deadline.start()
        if not task.cancelling():
            task.cancel()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN or number is not signal.SIGHUP:  # nohup
            asyncio.get_running_loop().add_signal_handler(number, stop)
    return await task


def _exit_at_once() -> None:
    note(
        f"RepoDesk did not stop within {_STOP_SECONDS} s, and was ended. Open work goes on at its next start."
    )
    os._exit(1)
