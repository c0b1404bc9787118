"""The groups that a workspace speaks in. An invitation of the kind `group` links one."""

from uuid import UUID

from fastapi import APIRouter

from activities.workspaces import groups
from api.dependencies import InWorkspace, Paged, ReadVersion
from models.resources import Page
from models.workspaces.views import GroupView, GroupZoneChange, GroupZoneView

router = APIRouter(prefix="/workspaces/{workspace_id}/groups", tags=["groups"])


@router.get("")
async def list_groups(scope: InWorkspace, paging: Paged) -> Page[GroupView]:
    return await groups.list_groups(scope, paging)


@router.get("/{group_id}")
async def read_group(scope: InWorkspace, group_id: UUID) -> GroupView:
    return await groups.read_group(scope, group_id)


@router.get("/{group_id}/timezone")
async def read_group_timezone(scope: InWorkspace, group_id: UUID) -> GroupZoneView:
    return await groups.read_zone(scope, group_id)


@router.put("/{group_id}/timezone")
async def change_group_timezone(scope: InWorkspace, group_id: UUID, change: GroupZoneChange) -> GroupZoneView:
    """Existing automations keep theirs."""
    return await groups.change_zone(scope, group_id, change)


@router.delete("/{group_id}", status_code=204)
async def unlink_group(scope: InWorkspace, group_id: UUID, version: ReadVersion) -> None:
    await groups.remove_group(scope, group_id, version)
