"""Who may use OpenCode in a workspace, and its topics' sessions."""

from uuid import UUID

from fastapi import APIRouter

from activities.opencode import grants
from api.dependencies import InWorkspace, Paged
from models.opencode_views import GrantView, NewGrant, SessionView
from models.resources import Page

router = APIRouter(prefix="/workspaces/{workspace_id}/opencode", tags=["opencode"])


@router.get("/grants")
async def list_opencode_grants(scope: InWorkspace, paging: Paged) -> Page[GrantView]:
    return await grants.list_grants(scope, paging)


@router.post("/grants", status_code=201)
async def grant_opencode(scope: InWorkspace, new: NewGrant) -> GrantView:
    """Lets a member run commands on the machines. Only the deployment's operator can."""
    return await grants.add_grant(scope, new)


@router.delete("/grants/{grant_id}", status_code=204)
async def revoke_opencode(scope: InWorkspace, grant_id: UUID) -> None:
    await grants.remove_grant(scope, grant_id)


@router.get("/sessions")
async def list_opencode_sessions(scope: InWorkspace, paging: Paged) -> Page[SessionView]:
    return await grants.list_sessions(scope, paging)
