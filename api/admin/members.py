"""The people whom a workspace admits."""

from fastapi import APIRouter

from activities.workspaces import members
from api.dependencies import InWorkspace, Paged
from models.resources import Page
from models.workspace_views import MemberView, NewMember

router = APIRouter(prefix="/workspaces/{workspace_id}", tags=["members"])


@router.get("/members")
async def list_members(scope: InWorkspace, paging: Paged) -> Page[MemberView]:
    return await members.list_members(scope, paging)


@router.post("/members", status_code=201)
async def add_member(scope: InWorkspace, new: NewMember) -> MemberView:
    return await members.add_member(scope, new)
