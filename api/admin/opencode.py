"""Who may use OpenCode in a workspace, and its sessions and their turns."""

from uuid import UUID

from fastapi import APIRouter

from activities.opencode import administration
from api.dependencies import InWorkspace, Paged
from models.opencode_views import GrantView, NewGrant, SessionView, TurnDetail, TurnView
from models.resources import Page

router = APIRouter(prefix="/workspaces/{workspace_id}/opencode", tags=["opencode"])


@router.get("/grants")
async def list_opencode_grants(scope: InWorkspace, paging: Paged) -> Page[GrantView]:
    return await administration.list_grants(scope, paging)


@router.post("/grants", status_code=201)
async def grant_opencode(scope: InWorkspace, new: NewGrant) -> GrantView:
    """Lets a member run commands on the machines. Only the deployment's operator can."""
    return await administration.add_grant(scope, new)


@router.delete("/grants/{grant_id}", status_code=204)
async def revoke_opencode(scope: InWorkspace, grant_id: UUID) -> None:
    await administration.remove_grant(scope, grant_id)


@router.get("/sessions")
async def list_opencode_sessions(scope: InWorkspace, paging: Paged) -> Page[SessionView]:
    return await administration.list_sessions(scope, paging)


@router.get("/turns")
async def list_opencode_turns(
    scope: InWorkspace, paging: Paged, binding_id: UUID | None = None
) -> Page[TurnView]:
    """`binding_id` is the `id` of one of the sessions."""
    return await administration.list_turns(scope, paging, binding_id)


@router.get("/turns/{turn_id}")
async def read_opencode_turn(scope: InWorkspace, turn_id: UUID) -> TurnDetail:
    return await administration.read_turn(scope, turn_id)


@router.post("/turns/{turn_id}/cancel")
async def cancel_opencode_turn(scope: InWorkspace, turn_id: UUID) -> TurnView:
    return await administration.cancel_turn(scope, turn_id)
