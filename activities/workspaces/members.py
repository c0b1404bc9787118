"""An operator's view of a workspace's members."""

from activities.access.scopes import Scope
from models.problems import Conflict
from models.resources import Page, Paging
from models.workspace_views import MemberView, NewMember
from models.workspaces import Member


async def list_members(scope: Scope, paging: Paging) -> Page[MemberView]:
    return (await scope.page(Member, paging)).map(MemberView.of)


async def add_member(scope: Scope, new: NewMember) -> MemberView:
    row = Member(workspace_id=scope.workspace.id, user_id=new.user_id, role=new.role, name=new.name or "")
    member = await scope.tx.insert_new(row)
    if member is None:
        raise Conflict("That person is already a member.")
    scope.audit("member.added", member, user_id=member.user_id, role=member.role)
    return MemberView.of(member)
