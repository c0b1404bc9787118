"""The deployment's plugins, and each workspace's grants of their tools."""

from uuid import UUID

from fastapi import APIRouter

from activities.plugins import admin
from api.dependencies import InDeployment, InWorkspace, Paged, ReadVersion
from models.plugins.views import NewPlugin, NewPluginGrant, PluginChange, PluginGrantView, PluginView
from models.resources import Page

router = APIRouter(tags=["plugins"])


@router.get("/plugins")
async def list_plugins(scope: InDeployment, paging: Paged) -> Page[PluginView]:
    return await admin.list_plugins(scope, paging)


@router.post("/plugins", status_code=201)
async def install_plugin(scope: InDeployment, new: NewPlugin) -> PluginView:
    return await admin.install(scope, new)


@router.get("/plugins/{plugin_id}")
async def show_plugin(scope: InDeployment, plugin_id: UUID) -> PluginView:
    return await admin.show(scope, plugin_id)


@router.patch("/plugins/{plugin_id}")
async def change_plugin(scope: InDeployment, plugin_id: UUID, change: PluginChange) -> PluginView:
    return await admin.change(scope, plugin_id, change)


@router.delete("/plugins/{plugin_id}", status_code=204)
async def uninstall_plugin(scope: InDeployment, plugin_id: UUID, version: ReadVersion) -> None:
    await admin.uninstall(scope, plugin_id, version)


@router.post("/plugins/{plugin_id}/discover")
async def discover_plugin_tools(scope: InDeployment, plugin_id: UUID) -> PluginView:
    return await admin.discover(scope, plugin_id)


@router.get("/workspaces/{workspace_id}/plugin-grants")
async def list_plugin_grants(scope: InWorkspace, paging: Paged) -> Page[PluginGrantView]:
    return await admin.list_grants(scope, paging)


@router.post("/workspaces/{workspace_id}/plugin-grants", status_code=201)
async def grant_plugin_tool(scope: InWorkspace, new: NewPluginGrant) -> PluginGrantView:
    return await admin.grant(scope, new)


@router.delete("/workspaces/{workspace_id}/plugin-grants/{grant_id}", status_code=204)
async def revoke_plugin_tool(scope: InWorkspace, grant_id: UUID) -> None:
    await admin.revoke(scope, grant_id)
