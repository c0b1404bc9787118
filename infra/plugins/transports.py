"""MCP's two transports, with what the SDK's own lack: a size limit, and the cause of a failure."""

import asyncio
import contextlib
import os
import signal
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

import anyio
import httpx2
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from infra.bounded import bound
from infra.plugins.errors import Cause
from models.plugins.mcp import HttpServer, Server, StdioServer

MESSAGE_BYTES = 4 * 2**20
EXIT_SECONDS = 1
Note = Callable[[Cause], None]


def connect(server: Server, note: Note) -> AbstractAsyncContextManager[Any]:
    return _stdio(server, note) if isinstance(server, StdioServer) else _http(server, note)


@asynccontextmanager
async def _stdio(server: StdioServer, note: Note) -> AsyncIterator[object]:
    deliver, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, collect = anyio.create_memory_object_stream[SessionMessage]()
    with (
        deliver,
        incoming,
        outgoing,
        collect,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
    ):
        process = await _start(server, folder, note)
        assert process.stdout and process.stdin
        pumps = [
            asyncio.create_task(_receive(process.stdout, deliver, note)),
            asyncio.create_task(_send(process.stdin, collect)),
        ]
        try:
            yield incoming, outgoing
            process.stdin.close()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), EXIT_SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            for pump in pumps:
                pump.cancel()
            await asyncio.gather(*pumps, return_exceptions=True)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(process.communicate(), EXIT_SECONDS)


async def _start(server: StdioServer, folder: str, note: Note) -> asyncio.subprocess.Process:
    try:
        return await asyncio.create_subprocess_exec(
            *server.command,
            cwd=folder,
            env=get_default_environment() | server.env,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
            limit=MESSAGE_BYTES,
        )
    except (OSError, ValueError):
        note(Cause.CANNOT_START)
        raise


async def _receive(
    stdout: asyncio.StreamReader, deliver: MemoryObjectSendStream[SessionMessage | Exception], note: Note
) -> None:
    room = 2 * MESSAGE_BYTES
    with deliver:
        with contextlib.suppress(ValueError):  # a line over the limit
            while room > 0:
                if not (line := await stdout.readline()):
                    return note(Cause.DIED)
                room -= len(line) + 1000  # so that a flood of short lines ends soon too
                with contextlib.suppress(ValueError):  # many servers print a banner
                    await deliver.send(
                        SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False))
                    )
        return note(Cause.TOO_LARGE)


async def _send(stdin: asyncio.StreamWriter, collect: MemoryObjectReceiveStream[SessionMessage]) -> None:
    async for item in collect:
        if not stdin.is_closing():
            stdin.write(item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")


@asynccontextmanager
async def _http(server: HttpServer, note: Note) -> AsyncIterator[object]:
    def too_large() -> Exception:
        note(Cause.TOO_LARGE)
        return httpx2.ReadError("too large")

    async def inspect(response: httpx2.Response) -> None:
        if response.status_code in (401, 403) and response.request.method == "POST":
            note(Cause.NO_ACCESS)
        bound(response, MESSAGE_BYTES, too_large)

    headers = {"Accept-Encoding": "identity"} | server.headers
    try:
        async with (
            httpx2.AsyncClient(headers=headers, timeout=None, event_hooks={"response": [inspect]}) as client,
            streamable_http_client(server.url, http_client=client, max_sse_event_size=None) as streams,
        ):
            yield streams
    except* httpx2.ConnectError:
        note(Cause.UNREACHABLE)
        raise
