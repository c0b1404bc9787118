"""JSON-RPC with `codex app-server` over a sandbox's pipes. No call outlives the process.

The SDK's own client is not used: it starts Codex itself, with RepoDesk's environment, on threads.
"""

import asyncio
import itertools
import json
from typing import Any

from infra.sandbox.sandbox import Running, tail

Json = dict[str, Any]


class CodexGone(Exception):
    """Codex ended, or stopped making sense."""


class CodexRefused(Exception):
    """Codex answered a request with an error."""


class Rpc:
    def __init__(self, process: Running) -> None:
        self._process = process
        self._ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Json | None]] = {}
        self._events: asyncio.Queue[Json | None] = asyncio.Queue()
        self._gone = False
        self._readers = asyncio.gather(self._read(), tail(process.stderr, 1))

    def close(self) -> None:
        self._readers.cancel()
        self._readers.add_done_callback(lambda readers: readers.exception())

    async def call(self, method: str, params: Json) -> Json:
        number = next(self._ids)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            self.send({"id": number, "method": method, "params": params})
            reply = await self._waiting[number]
        finally:
            del self._waiting[number]
        if reply is None:
            raise CodexGone
        if "error" in reply:
            raise CodexRefused(method)
        return dict(reply["result"])

    def send(self, message: Json) -> None:
        if self._gone or self._process.stdin.is_closing():
            raise CodexGone
        self._process.stdin.write(json.dumps(message).encode() + b"\n")

    async def event(self) -> Json:
        """The next notification or request from Codex."""
        if (event := await self._events.get()) is None:
            self._events.put_nowait(None)
            raise CodexGone
        return event

    async def _read(self) -> None:
        try:
            async for line in self._process.stdout:
                message = dict(json.loads(line))
                if "method" in message:
                    self._events.put_nowait(message)
                elif (waiter := self._waiting.get(message["id"])) and not waiter.done():
                    waiter.set_result(message)
        except (ValueError, TypeError, KeyError, RecursionError):
            pass
        finally:
            self._gone = True
            self._events.put_nowait(None)
            for waiter in self._waiting.values():
                if not waiter.done():
                    waiter.set_result(None)
