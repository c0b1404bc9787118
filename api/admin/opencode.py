"""Who may use OpenCode in a workspace, and its sessions and their turns."""

from uuid import UUID

from fastapi import APIRouter

from activities.opencode import admin
from api.dependencies import InWorkspace, Paged
from models.opencode.views import (
    NewOpenCodeGrant,
    OpenCodeGrantView,
    OpenCodeSessionView,
    TurnDetail,
    TurnView,
)
from models.resources import Page

router = APIRouter(prefix="/workspaces/{workspace_id}/opencode", tags=["opencode"])


@router.get("/grants")
async def list_opencode_grants(scope: InWorkspace, paging: Paged) -> Page[OpenCodeGrantView]:
    return await admin.list_grants(scope, paging)


@router.post("/grants", status_code=201)
async def grant_opencode(scope: InWorkspace, new: NewOpenCodeGrant) -> OpenCodeGrantView:
    """Lets a member run commands on the machines. Only the deployment's operator can."""
    return await admin.add_grant(scope, new)


@router.delete("/grants/{grant_id}", status_code=204)
async def revoke_opencode(scope: InWorkspace, grant_id: UUID) -> None:
    await admin.remove_grant(scope, grant_id)


@router.get("/sessions")
async def list_opencode_sessions(scope: InWorkspace, paging: Paged) -> Page[OpenCodeSessionView]:
    return await admin.list_sessions(scope, paging)


@router.get("/turns")
async def list_opencode_turns(
    scope: InWorkspace, paging: Paged, binding_id: UUID | None = None
) -> Page[TurnView]:
    """`binding_id` is the `id` of one of the sessions."""
    return await admin.list_turns(scope, paging, binding_id)


@router.get("/turns/{turn_id}")
async def read_opencode_turn(scope: InWorkspace, turn_id: UUID) -> TurnDetail:
    return await admin.read_turn(scope, turn_id)


@router.post("/turns/{turn_id}/cancel")
async def cancel_opencode_turn(scope: InWorkspace, turn_id: UUID) -> TurnView:
    return await admin.cancel_turn(scope, turn_id)
