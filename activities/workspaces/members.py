"""Admin operations on a workspace's members and access requests."""

from uuid import UUID

from activities.access.scopes import Scope
from activities.workspaces import membership
from models.resources import Page, Paging
from models.workspaces.invitations import AccessRequest
from models.workspaces.tables import Member
from models.workspaces.views import AccessRequestView, Admission, MemberChange, MemberView, NewMember


async def list_members(scope: Scope, paging: Paging, user_id: int | None = None) -> Page[MemberView]:
    return (await scope.page(Member, paging, user_id is None or Member.user_id == user_id)).map(MemberView.of)


async def read_member(scope: Scope, member_id: UUID) -> MemberView:
    return MemberView.of(await scope.get(Member, member_id))


async def add_member(scope: Scope, new: NewMember) -> MemberView:
    workspace = await scope.lock_workspace()
    return MemberView.of(
        await membership.admit(
            scope.desk, scope.tx, scope.operator, workspace.id, new.user_id, new.role, new.name or ""
        )
    )


async def change_member(scope: Scope, member_id: UUID, change: MemberChange) -> MemberView:
    await scope.lock_workspace()
    member = await scope.edit(Member, member_id, change.version)
    await membership.set_role(scope.tx, scope.operator, member, change.role)
    return MemberView.of(member)


async def remove_member(scope: Scope, member_id: UUID, version: int) -> None:
    await scope.lock_workspace()
    await membership.remove_from_workspace(
        scope.desk, scope.tx, scope.operator, await scope.edit(Member, member_id, version)
    )


async def list_turned_away(scope: Scope, paging: Paging) -> Page[AccessRequestView]:
    return (await scope.page(AccessRequest, paging)).map(AccessRequestView.of)


async def admit_turned_away(scope: Scope, knock_id: UUID, admission: Admission) -> MemberView:
    knock = await scope.get(AccessRequest, knock_id)
    return await add_member(scope, NewMember(user_id=knock.user_id, role=admission.role))


async def dismiss_turned_away(scope: Scope, knock_id: UUID) -> None:
    knock = await scope.lock(AccessRequest, knock_id)
    await scope.tx.delete(knock)
    scope.audit("stranger.dismissed", knock, user_id=knock.user_id)
