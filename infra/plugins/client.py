"""Lists and calls a plugin's tools, each time over a new connection and within limits of time and size.

So no state passes between workspaces, a plugin that hangs or dies fails one call, and a tool is only ever
called on a connection that has just shown the pinned tool list.
"""

import asyncio
import importlib
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, TypeVar

from pydantic import JsonValue

from infra.plugins.errors import Cause
from models.failures import CallFailed, NotSent, Refused, Uncertain
from models.plugins.mcp import OfferedTool, PluginResult, Server, StdioServer, revision_of

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult

T = TypeVar("T")
MOST_TOOLS = 500
RESULT_CHARACTERS = 24_000
SHORTEST_SECRET = 8
SECRET_NAME = re.compile(r"key|token|secret|pass|auth|credential|cookie|dsn|database", re.IGNORECASE)


async def list_tools(server: Server, timeout: float) -> list[OfferedTool]:
    return await _Connection(server).run(_offered, timeout)


async def call_tool(
    server: Server, revision: str, name: str, arguments: Mapping[str, JsonValue], timeout: float
) -> PluginResult:
    connection = _Connection(server)

    async def call(client: "Client") -> PluginResult:
        from mcp import MCPError
        from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND

        if revision_of(await _offered(client)) != revision:
            raise Refused(Cause.CHANGED)
        connection.may_have_acted = True
        try:
            # Not `client.call_tool`, which sends the call again in some cases.
            result = await client.session.call_tool(name, dict(arguments))
        except MCPError as error:
            if error.code not in (INVALID_PARAMS, METHOD_NOT_FOUND):
                raise
            return PluginResult(text=_presentable(error.message, server), is_error=True)
        return PluginResult(text=_presentable(_text_of(result), server), is_error=result.is_error)

    return await connection.run(call, timeout)


class _Connection:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._cause: Cause | None = None
        self.may_have_acted = False

    async def run(self, work: Callable[["Client"], Awaitable[T]], timeout: float) -> T:
        await asyncio.to_thread(importlib.import_module, "infra.plugins.transports")
        from mcp import Client

        from infra.plugins.transports import connect

        results: list[T] = []
        refusal = None
        try:
            async with (
                asyncio.timeout(timeout) as limit,
                Client(connect(self._server, self._note), cache=None) as client,
            ):
                try:
                    results.append(await work(client))
                except CallFailed as failure:  # kept out of the SDK's task groups, which would wrap it
                    refusal = failure
        except Exception:  # whatever a broken plugin can make the SDK raise
            self._note(Cause.TIMEOUT if limit.expired() else Cause.BROKEN)
        if results:  # a failure to say goodbye does not undo the answer
            return results[0]
        raise refusal or self._failure() from None

    def _note(self, cause: Cause) -> None:
        self._cause = self._cause or cause

    def _failure(self) -> CallFailed:
        cause = self._cause or Cause.BROKEN
        if cause is Cause.NO_ACCESS:
            return Refused(cause)
        return Uncertain(cause) if self.may_have_acted else NotSent(cause)


async def _offered(client: "Client") -> list[OfferedTool]:
    tools: list[OfferedTool] = []
    cursor = None
    for _ in range(MOST_TOOLS):
        page = await client.list_tools(cursor=cursor)
        tools += [
            OfferedTool(name=tool.name, description=tool.description or "", parameters=tool.input_schema)
            for tool in page.tools
        ]
        if len(tools) > MOST_TOOLS:
            break
        if not (cursor := page.next_cursor):
            return tools
    raise Refused(Cause.TOO_MANY_TOOLS)


def _text_of(result: "CallToolResult") -> str:
    from mcp.types import EmbeddedResource, ResourceLink, TextContent, TextResourceContents

    parts = []
    for block in result.content:
        match block:
            case TextContent(text=text) | EmbeddedResource(resource=TextResourceContents(text=text)):
                parts.append(text)
            case ResourceLink():
                parts.append(f"{block.name}: {block.uri}")
            case _:
                parts.append(f"[Left out: {block.type} content, which is not text.]")
    if not parts and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(parts) or "The tool returned nothing."


def _presentable(text: str, server: Server) -> str:
    """Error messages often quote the credential that was refused."""
    for name, value in (server.env if isinstance(server, StdioServer) else server.headers).items():
        if SECRET_NAME.search(name) and len(secret := value.removeprefix("Bearer ")) >= SHORTEST_SECRET:
            text = text.replace(secret, "[secret]")
    text = text.replace("\0", "\ufffd")
    if len(text) <= RESULT_CHARACTERS:
        return text
    return (
        f"{text[:RESULT_CHARACTERS]}\n[Cut: {RESULT_CHARACTERS:,} of {len(text):,} characters. Ask for less.]"
    )
