"""The rules of joining and leaving, the same for an operator and for an admin in Telegram.

Callers hold the workspace's lock, so that two owners cannot remove each other.
"""

from uuid import UUID

from activities.access.audit import Author, audit
from activities.desk import Desk
from activities.workspaces.cancel_work import cancel_work
from infra.db import invitations, workspaces
from infra.db.database import Tx
from models.access import Role
from models.failures import Conflict
from models.rows import now
from models.workspaces.tables import Member

_WELCOME = "You have been admitted. Ask me anything about your team's repositories, or see /help."


async def enrol(tx: Tx, by: Author, member: Member) -> Member:
    added = await tx.insert_new(member)
    if added is None:
        raise Conflict("That person is already a member.")
    await invitations.take_access_request(tx, member.workspace_id, member.user_id)
    await invitations.forget_private_access_request(tx, member.user_id)
    audit(tx, by, "member.added", added, member.workspace_id, user_id=member.user_id, role=member.role)
    return added


async def admit(
    desk: Desk, tx: Tx, by: Author, workspace_id: UUID, user_id: int, role: Role, name: str = ""
) -> Member:
    """Adds a member. They are told only if they had asked for access, since a bot cannot start a chat."""
    member = Member(workspace_id=workspace_id, user_id=user_id, role=role, name=name)
    if knock := await invitations.take_access_request(tx, workspace_id, user_id):
        member.name, member.username = knock.name, knock.username
        await desk.outbox.post(tx, f"admitted:{knock.id}", knock.actor, _WELCOME)
    return await enrol(tx, by, member)


async def set_role(tx: Tx, by: Author, member: Member, role: Role) -> None:
    if role is not member.role:
        if member.from_settings and Role.OWNER in (role, member.role):
            raise Conflict(
                "TELEGRAM_ALLOWED_USERS lists this person, and its first id is the owner. Change it there."
            )
        await _check_not_last_owner(tx, member)
    was, member.role = member.role, role
    audit(tx, by, "member.changed", member, member.workspace_id, user_id=member.user_id, role=role, was=was)


async def remove_from_workspace(desk: Desk, tx: Tx, by: Author, member: Member) -> None:
    if member.from_settings:
        raise Conflict("TELEGRAM_ALLOWED_USERS lists this person. Take them out there, and restart.")
    await _check_not_last_owner(tx, member)
    await cancel_work(desk, tx, member)
    await tx.delete(member)
    audit(tx, by, "member.removed", member, member.workspace_id, user_id=member.user_id)


def choose(member: Member) -> None:
    """Makes this the workspace that the member's private messages go to."""
    member.chosen_at = now()


async def _check_not_last_owner(tx: Tx, member: Member) -> None:
    if member.role is Role.OWNER and len(await workspaces.members(tx, member.workspace_id, Role.OWNER)) == 1:
        raise Conflict("That is the workspace's only owner. Make someone else an owner first.")
