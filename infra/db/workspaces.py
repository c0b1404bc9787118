"""Queries about workspaces, their members and their groups."""

from collections.abc import Mapping
from uuid import UUID

from sqlalchemy import delete
from sqlmodel import col, select

from infra.db.database import Tx
from models.access import Role
from models.workspaces import DEFAULT_SLUG, Group, Member, Workspace


async def lock_default(tx: Tx) -> Workspace:
    await tx.insert_new(Workspace(slug=DEFAULT_SLUG, name="Default"))
    query = select(Workspace).where(Workspace.slug == DEFAULT_SLUG).with_for_update(key_share=True)
    return (await tx.exec(query)).one()


async def member_in_private(tx: Tx, user_id: int) -> Member | None:
    return await tx.first(select(Member).where(Member.user_id == user_id).order_by(col(Member.id)))


async def member_in_group(tx: Tx, user_id: int, chat_id: int) -> Member | None:
    query = select(Member).join(Group, col(Group.workspace_id) == Member.workspace_id)
    return await tx.first(query.where(Member.user_id == user_id, Group.chat_id == chat_id))


async def standing(tx: Tx, workspace_id: UUID, user_id: int) -> tuple[Role, bool] | None:
    """The member's role, and whether the workspace is paused."""
    query = select(Member.role, Workspace.paused).join(Workspace)
    found = await tx.exec(query.where(Member.workspace_id == workspace_id, Member.user_id == user_id))
    return next(((Role(role), paused) for role, paused in found), None)


async def group(tx: Tx, chat_id: int) -> Group | None:
    return await tx.first(select(Group).where(Group.chat_id == chat_id))


async def mirror_members(tx: Tx, workspace_id: UUID, roles: Mapping[int, Role]) -> None:
    """Makes the members that came from the settings be exactly these."""
    await tx.exec(delete(Member).where(col(Member.from_settings), col(Member.user_id).not_in(roles)))
    present = await tx.all(select(Member).where(Member.workspace_id == workspace_id))
    by_user = {member.user_id: member for member in present}
    for user_id, role in roles.items():
        member = by_user.get(user_id) or Member(workspace_id=workspace_id, user_id=user_id, role=role)
        member.role, member.from_settings = role, True
        tx.add(member)


async def mirror_group(tx: Tx, workspace_id: UUID, chat_id: int | None) -> None:
    await tx.exec(delete(Group).where(col(Group.from_settings), col(Group.chat_id) != chat_id))
    if chat_id is not None:
        await tx.insert_new(Group(workspace_id=workspace_id, chat_id=chat_id, from_settings=True))
