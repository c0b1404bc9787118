"""Holds a home and runs both servers as `repodesk serve` does, in a process that a test can signal."""

import asyncio
import json
import os
import signal
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import uvloop

from infra.embedded.home import hold_home
from infra.embedded.postgres import embedded_postgres
from infra.embedded.temporal import embedded_temporal


def report(line):
    print(line, file=sys.stderr)


async def hold(home, uid):
    """Prints the addresses, then `draining` at Ctrl-C, and stops when its input is closed."""
    loop, closed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(signal.SIGINT, lambda: print("draining", flush=True))
    # Only now, with everything imported: Python itself may lie where the user cannot read it.
    if uid != os.geteuid():
        os.setgroups([])
        os.setgid(uid)
        os.setuid(uid)
    async with AsyncExitStack() as stack:
        stack.enter_context(hold_home(home))
        addresses = await asyncio.gather(
            stack.enter_async_context(embedded_postgres(home, report)),
            stack.enter_async_context(embedded_temporal(home, ui_port=None, report=report)),
        )
        print(json.dumps(addresses), flush=True)
        loop.add_reader(sys.stdin, closed.set)
        await closed.wait()
        loop.remove_reader(sys.stdin)


if __name__ == "__main__":
    uvloop.run(hold(Path(sys.argv[1]), int(sys.argv[2])))
