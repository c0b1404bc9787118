"""The people whom a workspace admits, and the ways in."""

from uuid import UUID

from fastapi import APIRouter

from activities.workspaces import invitations, members
from api.dependencies import InWorkspace, Paged, ReadVersion
from models.resources import Page, UserId
from models.workspaces.views import (
    AccessRequestView,
    Admission,
    InvitationView,
    IssuedInvitation,
    MemberChange,
    MemberView,
    NewInvitation,
    NewMember,
)

router = APIRouter(prefix="/workspaces/{workspace_id}", tags=["members"])


@router.get("/members")
async def list_members(scope: InWorkspace, paging: Paged, user_id: UserId | None = None) -> Page[MemberView]:
    return await members.list_members(scope, paging, user_id)


@router.post("/members", status_code=201)
async def add_member(scope: InWorkspace, new: NewMember) -> MemberView:
    return await members.add_member(scope, new)


@router.get("/members/{member_id}")
async def read_member(scope: InWorkspace, member_id: UUID) -> MemberView:
    return await members.read_member(scope, member_id)


@router.patch("/members/{member_id}")
async def change_member(scope: InWorkspace, member_id: UUID, change: MemberChange) -> MemberView:
    return await members.change_member(scope, member_id, change)


@router.delete("/members/{member_id}", status_code=204)
async def remove_member(scope: InWorkspace, member_id: UUID, version: ReadVersion) -> None:
    """Their running requests stop, and their waiting proposals are rejected."""
    await members.remove_member(scope, member_id, version)


@router.get("/turned-away")
async def list_turned_away(scope: InWorkspace, paging: Paged) -> Page[AccessRequestView]:
    return await members.list_turned_away(scope, paging)


@router.post("/turned-away/{knock_id}/admit", status_code=201)
async def admit_turned_away(
    scope: InWorkspace, knock_id: UUID, admission: Admission | None = None
) -> MemberView:
    return await members.admit_turned_away(scope, knock_id, admission or Admission())


@router.delete("/turned-away/{knock_id}", status_code=204)
async def dismiss_turned_away(scope: InWorkspace, knock_id: UUID) -> None:
    await members.dismiss_turned_away(scope, knock_id)


@router.get("/invitations")
async def list_invitations(scope: InWorkspace, paging: Paged) -> Page[InvitationView]:
    return await invitations.list_invitations(scope, paging)


@router.post("/invitations", status_code=201)
async def create_invitation(scope: InWorkspace, new: NewInvitation) -> IssuedInvitation:
    """A one-use link: for you as the workspace's owner, for a member, or for a group."""
    return await invitations.create_invitation(scope, new)


@router.delete("/invitations/{invitation_id}", status_code=204)
async def revoke_invitation(scope: InWorkspace, invitation_id: UUID) -> None:
    await invitations.revoke_invitation(scope, invitation_id)
