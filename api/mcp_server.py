"""The source tools over MCP, for one member. Their access is checked again at every call."""

import json
from importlib.metadata import version
from typing import TYPE_CHECKING

from activities.access.check import check_access, identify
from activities.desk import Desk
from activities.repositories.access import list_repositories
from activities.source.tools import SOURCE_TOOLS
from infra.db import source, workspaces
from infra.db.database import Tx
from infra.logs import log
from models.access import Actor, Denied, Role
from models.failures import Problem
from models.telegram.types import Address
from models.workspaces.tables import DEFAULT_SLUG

if TYPE_CHECKING:
    from mcp.server import Server

_TOOLS = {tool.spec.name: tool for tool in SOURCE_TOOLS}


async def serve_stdio(desk: Desk, user_id: int | None, workspace: str | None) -> None:
    from mcp.server.stdio import stdio_server

    async with desk.db.transaction() as tx:
        actor = await _actor(tx, user_id or await _owner(tx, workspace), workspace)
        names = [repository.full_name for repository in await list_repositories(tx, actor)]
    server = _server(desk, actor, f"Reads these repositories: {', '.join(names) or 'none'}.")
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def _owner(tx: Tx, workspace: str | None) -> int:
    found = await workspaces.by_slug(tx, (workspace or DEFAULT_SLUG).strip().lower())
    if found is None and workspace:
        raise Problem("No workspace has that slug.")
    if not (owners := await workspaces.members(tx, found.id, Role.OWNER) if found else []):
        raise Problem(
            "The workspace has no owner. Say whose access applies, with --user and their Telegram id."
        )
    return owners[0].user_id


async def _actor(tx: Tx, user_id: int, workspace: str | None) -> Actor:
    """The person as they are in their private chat with the bot."""
    address = Address(chat_id=user_id)
    if workspace:
        member = await source.member_of(tx, user_id, workspace.strip().lower())
    else:
        member = await identify(tx, user_id, address)
    if member is None:
        raise Problem(f"User {user_id} is not a member of {'that' if workspace else 'any'} workspace.")
    return Actor(workspace_id=member.workspace_id, user_id=user_id, address=address)


def _server(desk: Desk, actor: Actor, instructions: str) -> "Server[object]":
    from mcp import types
    from mcp.server import Server

    async def list_tools(context: object, page: object) -> types.ListToolsResult:
        hints = types.ToolAnnotations(read_only_hint=True)
        specs = (tool.spec for tool in SOURCE_TOOLS)
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=s.name, description=s.description, input_schema=s.parameters, annotations=hints
                )
                for s in specs
            ]
        )

    async def call_tool(context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            text, failed = await _read(desk, actor, call.name, json.dumps(call.arguments or {})), False
        except Problem as problem:
            text, failed = str(problem), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    return Server(
        "repodesk",
        version=version("repodesk"),
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _read(desk: Desk, actor: Actor, name: str, arguments: str) -> str:
    if name not in _TOOLS:
        raise Problem(f"There is no such tool. The tools are {', '.join(_TOOLS)}.")
    try:
        async with desk.db.transaction() as tx:
            await check_access(tx, actor)
        return (await _TOOLS[name].read(desk, actor, None, arguments)).text
    except Problem:
        raise
    except Denied:
        raise Problem("Your access was withdrawn, or the workspace is paused.") from None
    except Exception as error:
        log.error("tool_failed", tool=name, error=error)
        raise Problem(
            "The tool failed. Check that RepoDesk is running, then restart this MCP server."
        ) from None
