"""Terminal output, and clean shutdown on a signal."""

import asyncio
import signal
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

import typer
import uvloop

from models.failures import Problem

T = TypeVar("T")


def say(line: str) -> None:
    print(line, flush=True)


def note(line: str) -> None:
    """Progress, which stays out of what a script captures."""
    print(line, file=sys.stderr, flush=True)


def run(command: Coroutine[Any, Any, T], *, until_stopped: bool = False) -> T:
    """The first SIGINT, SIGTERM or SIGHUP cancels the command, and later ones leave it to tidy up."""
    try:
        return uvloop.run(_cancel_on_signal(command))
    except asyncio.CancelledError:
        raise typer.Exit(0 if until_stopped else 130) from None
    except ExceptionGroup as group:
        problems = [error for error in group.exceptions if isinstance(error, Problem)]
        raise (problems[0] if problems else group) from None


async def _cancel_on_signal(command: Coroutine[Any, Any, T]) -> T:
    task = asyncio.create_task(command)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN or number is not signal.SIGHUP:  # nohup
            asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
    return await task
