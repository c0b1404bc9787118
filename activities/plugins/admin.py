"""Installing plugins and granting their tools.

A plugin runs on RepoDesk's hosts with credentials of its own, so only the operator who manages the
deployment does either. Any operator of a workspace can see its grants and withdraw them.
"""

from uuid import UUID

from activities.access.scopes import DeploymentScope, Scope, access_deployment
from activities.plugins.calls import explain, server_of
from infra.db import plugins
from infra.db.database import Tx
from infra.plugins.client import list_tools
from models.failures import CallFailed, Conflict, Invalid, NotFound, Problem, Stale
from models.plugins.mcp import revision_of
from models.plugins.tables import Plugin, PluginGrant
from models.plugins.views import (
    NewPlugin,
    NewPluginGrant,
    PluginChange,
    PluginGrantView,
    PluginView,
    ServerInput,
)
from models.resources import Page, Paging


async def list_plugins(scope: DeploymentScope, paging: Paging) -> Page[PluginView]:
    return (await plugins.installed(scope.tx, paging)).map(PluginView.of)


async def show(scope: DeploymentScope, plugin_id: UUID) -> PluginView:
    return PluginView.of(await _lock(scope.tx, plugin_id))


async def install(scope: DeploymentScope, new: NewPlugin) -> PluginView:
    """Stores a new plugin. Nothing is run until `discover`."""
    plugin = Plugin(name=new.name, timeout_seconds=new.timeout_seconds, location="", sealed_server=b"")
    _point_at(scope, plugin, new.server)
    if not await scope.tx.insert_new(plugin):
        raise Conflict(f"A plugin named {new.name} is already installed.")
    scope.audit("plugin.installed", plugin, name=plugin.name, location=plugin.location)
    return PluginView.of(plugin)


async def change(scope: DeploymentScope, plugin_id: UUID, change: PluginChange) -> PluginView:
    """Changes a plugin. Its grants survive a new credential or address if its tools stay the same."""
    plugin = await _lock(scope.tx, plugin_id)
    plugin.advance(change.version)
    if "server" in change.model_fields_set and change.server is None:
        raise Invalid("server", "Give the new server's command or address.")
    changed = change.apply(plugin)
    if change.server:
        _point_at(scope, plugin, change.server)
        changed["location"] = plugin.location
    scope.audit("plugin.changed", plugin, name=plugin.name, **changed)
    return PluginView.of(plugin)


async def discover(scope: DeploymentScope, plugin_id: UUID) -> PluginView:
    """Pins the tools that the plugin offers now. If they differ, its grants are no longer in force."""
    plugin = await _lock(scope.tx, plugin_id)
    version = plugin.version
    await scope.tx.commit()
    try:
        tools = await list_tools(server_of(scope.desk, plugin), plugin.timeout_seconds)
    except CallFailed as failure:
        raise Problem(explain(plugin.name, failure.cause)) from None
    plugin = await _lock(scope.tx, plugin_id)
    if plugin.version != version:
        raise Stale
    plugin.tools, plugin.revision, plugin.changed = tuple(tools), revision_of(tools), False
    scope.audit("plugin.discovered", plugin, name=plugin.name, revision=plugin.revision)
    return PluginView.of(plugin)


async def uninstall(scope: DeploymentScope, plugin_id: UUID, version: int) -> None:
    plugin = await _lock(scope.tx, plugin_id)
    plugin.advance(version)
    scope.audit("plugin.uninstalled", plugin, name=plugin.name)
    await scope.tx.delete(plugin)


async def list_grants(scope: Scope, paging: Paging) -> Page[PluginGrantView]:
    grants = await scope.page(PluginGrant, paging)
    granting = await plugins.by_id(scope.tx, {grant.plugin_id for grant in grants.items})
    views = [_view(grant, granting[grant.plugin_id]) for grant in grants.items if grant.plugin_id in granting]
    return Page(items=views, next_cursor=grants.next_cursor)


async def grant(scope: Scope, new: NewPluginGrant) -> PluginGrantView:
    """Replaces the workspace's earlier grant of that tool."""
    access_deployment(scope)
    plugin = await _lock(scope.tx, new.plugin_id)
    if plugin.changed or new.revision != plugin.revision:
        raise Conflict("That is not the plugin's current revision. Discover its tools, and review them.")
    tool = next((tool for tool in plugin.tools if tool.name == new.tool), None)
    if tool is None:
        raise Invalid("tool", f"The plugin's tools are: {', '.join(tool.name for tool in plugin.tools)}.")
    await plugins.revoke(scope.tx, scope.workspace.id, plugin.id, tool.name)
    grant = PluginGrant(
        workspace_id=scope.workspace.id,
        plugin_id=plugin.id,
        tool_name=tool.name,
        tool=tool,
        revision=new.revision,
        read_only=new.read_only,
    )
    await scope.tx.insert(grant)
    scope.audit("plugin_tool.granted", grant, plugin=plugin.name, **new.model_dump(exclude={"plugin_id"}))
    return _view(grant, plugin)


async def revoke(scope: Scope, grant_id: UUID) -> None:
    grant = await scope.lock(PluginGrant, grant_id)
    scope.audit("plugin_tool.revoked", grant, plugin_id=grant.plugin_id, tool=grant.tool_name)
    await scope.tx.delete(grant)


async def _lock(tx: Tx, plugin_id: UUID) -> Plugin:
    if plugin := await tx.lock(Plugin, plugin_id):
        return plugin
    raise NotFound("No such plugin is installed.")


def _point_at(scope: DeploymentScope, plugin: Plugin, given: ServerInput) -> None:
    plugin.location = given.location
    plugin.sealed_server = scope.desk.vault.seal(given.server.model_dump_json(), plugin.place)


def _view(grant: PluginGrant, plugin: Plugin) -> PluginGrantView:
    return PluginGrantView(
        id=grant.id,
        created_at=grant.created_at,
        plugin_id=plugin.id,
        plugin=plugin.name,
        tool=grant.tool_name,
        revision=grant.revision,
        read_only=grant.read_only,
        in_force=grant.revision == plugin.revision and not plugin.changed,
    )
