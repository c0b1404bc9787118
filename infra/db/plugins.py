"""Queries about plugins and their grants."""

from uuid import UUID

from sqlalchemy import delete, update
from sqlmodel import col, select

from infra.db.database import Tx, matching
from infra.db.paging import page
from models.plugins.tables import Plugin, PluginGrant
from models.resources import Page, Paging

_IN_FORCE = (PluginGrant.revision == Plugin.revision, ~col(Plugin.changed))
_GRANTS_IN_FORCE = (
    select(PluginGrant, Plugin.name)
    .join(Plugin)
    .where(*matching(PluginGrant, "workspace_id"), *_IN_FORCE)
    .order_by(Plugin.name, PluginGrant.tool_name)
)


async def installed(tx: Tx, paging: Paging) -> Page[Plugin]:
    return await page(tx, select(Plugin), paging)


async def by_id(tx: Tx, ids: set[UUID]) -> dict[UUID, Plugin]:
    return {plugin.id: plugin for plugin in await tx.all(select(Plugin).where(col(Plugin.id).in_(ids)))}


async def grants_in_force(tx: Tx, workspace_id: UUID) -> list[tuple[PluginGrant, str]]:
    """The workspace's valid grants with their plugins' names, in a fixed order so prompts stay the same."""
    return await tx.run(_GRANTS_IN_FORCE, workspace_id=workspace_id)


async def granting(tx: Tx, workspace_id: UUID, grant_id: UUID) -> Plugin | None:
    """The grant's plugin, if the grant is in force."""
    query = select(Plugin).join(PluginGrant).where(PluginGrant.id == grant_id, *_IN_FORCE)
    return await tx.first(query.where(PluginGrant.workspace_id == workspace_id))


async def revoke(tx: Tx, workspace_id: UUID, plugin_id: UUID, tool_name: str) -> None:
    theirs = (col(PluginGrant.workspace_id) == workspace_id, col(PluginGrant.plugin_id) == plugin_id)
    await tx.exec(delete(PluginGrant).where(*theirs, col(PluginGrant.tool_name) == tool_name))


async def mark_changed(tx: Tx, plugin_id: UUID, revision: str | None) -> None:
    unrefreshed = (col(Plugin.id) == plugin_id, col(Plugin.revision) == revision)
    await tx.exec(update(Plugin).where(*unrefreshed).values(changed=True))
