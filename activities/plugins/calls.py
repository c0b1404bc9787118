"""Calls a plugin through the ledger, while the caller's access and the tool's grant both hold."""

import asyncio
from collections import defaultdict
from uuid import UUID

from pydantic import JsonValue, TypeAdapter

from activities.access.check import check_access
from activities.desk import Desk
from infra.db import plugins
from infra.db.database import Tx
from infra.plugins.client import call_tool
from infra.plugins.errors import WORDS, Cause
from models.access import AccessCause, Actor
from models.effects import Effect, EffectCause, EffectKind, Intent, Outcome, Rejected
from models.failures import Refused
from models.frozen import Frozen
from models.plugins.mcp import PluginResult, Server
from models.plugins.tables import Plugin

CALLS_AT_ONCE = 8  # of one plugin, in one process
_NOT_GRANTED = "plugin_not_granted"
_SERVER: TypeAdapter[Server] = TypeAdapter(Server)
_WORDS: dict[str, str] = {
    **WORDS,
    **dict.fromkeys(map(str, AccessCause), "was not called, because access was withdrawn"),
    _NOT_GRANTED: "was not called, because its grant was withdrawn or replaced",
    EffectCause.INTERRUPTED: "was interrupted by a restart",
    EffectCause.FORGOTTEN: "answered, but its answer is no longer kept",
}


class PluginCall(Frozen):
    """A new grant has a new id, so an approval cannot outlive the grant under which it was asked for."""

    grant_id: UUID
    plugin: str
    tool: str
    arguments: dict[str, JsonValue]


def server_of(desk: Desk, plugin: Plugin) -> Server:
    return _SERVER.validate_json(desk.vault.open(plugin.sealed_server, plugin.place))


def explain(plugin: str, cause: str) -> str:
    return f"The plugin {plugin} {_WORDS.get(cause, 'failed')}."


async def perform(
    desk: Desk, actor: Actor, key: str, subject_id: UUID, call: PluginCall
) -> Outcome[PluginResult]:
    admitted: list[tuple[Plugin, Server]] = []

    async def admit(tx: Tx, _: Effect) -> None:
        await check_access(tx, actor)
        if not (plugin := await plugins.granting(tx, actor.workspace_id, call.grant_id)):
            raise Refused(_NOT_GRANTED)
        admitted.append((plugin, server_of(desk, plugin)))

    async def send() -> PluginResult:
        plugin, server = admitted[-1]
        return await call_tool(
            server, plugin.revision or "", call.tool, call.arguments, plugin.timeout_seconds
        )

    async def record(tx: Tx, _: Effect, outcome: Outcome[PluginResult]) -> None:
        if outcome == Rejected(Cause.CHANGED):
            plugin, _server = admitted[-1]
            await plugins.mark_changed(tx, plugin.id, plugin.revision)

    intent = Intent(f"plugin:{key}", EffectKind.PLUGIN_CALL, PluginResult, actor.workspace_id, subject_id)
    async with desk.shared(_places)[call.plugin]:
        return await desk.ledger.perform(intent, send, admit=admit, record=record)


def _places(desk: Desk) -> defaultdict[str, asyncio.Semaphore]:
    return defaultdict(lambda: asyncio.Semaphore(CALLS_AT_ONCE))
