"""Queries about workspaces, their members and their groups."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import bindparam, delete, exists, update
from sqlmodel import col, select

from infra.db.database import Tx, table_of
from models.access import Role
from models.telegram.types import Person
from models.workspaces.tables import DEFAULT_SLUG, DEPLOYMENT_ID, Deployment, Group, Member, Workspace

_BY_SLUG = select(Workspace).where(Workspace.slug == bindparam("slug"))
_OF_USER = select(Member).where(Member.user_id == bindparam("user"))
_IN_PRIVATE = _OF_USER.order_by(col(Member.chosen_at).desc().nulls_last(), col(Member.id)).limit(1)
_IN_GROUP = _OF_USER.join(Group, col(Group.workspace_id) == Member.workspace_id).where(
    Group.chat_id == bindparam("chat")
)
_RENAME = update(table_of(Member)).where(col(Member.user_id) == bindparam("user"))
_STANDING = (
    select(
        Member.role,
        col(Workspace.paused) | exists().where(col(Deployment.paused)),
        exists().where(col(Group.chat_id) == bindparam("chat"), col(Group.workspace_id) == Workspace.id),
    )
    .join(Workspace, col(Workspace.id) == Member.workspace_id)
    .where(Member.workspace_id == bindparam("workspace"), Member.user_id == bindparam("user"))
)


class MembershipStatus(NamedTuple):
    role: Role
    paused: bool  # the workspace or the whole deployment
    in_linked_group: bool


async def lock_default(tx: Tx) -> Workspace:
    await tx.insert_new(Workspace(slug=DEFAULT_SLUG, name="Default"))
    query = select(Workspace).where(Workspace.slug == DEFAULT_SLUG).with_for_update(key_share=True)
    return (await tx.exec(query)).one()


async def by_slug(tx: Tx, slug: str) -> Workspace | None:
    return await tx.first(_BY_SLUG, slug=slug)


async def deployment(tx: Tx) -> Deployment:
    return await tx.get(Deployment, DEPLOYMENT_ID) or Deployment(id=DEPLOYMENT_ID)


async def lock_deployment(tx: Tx) -> Deployment:
    await tx.insert_new(Deployment(id=DEPLOYMENT_ID))
    return (await tx.exec(select(Deployment).with_for_update(key_share=True))).one()


async def member_in_private(tx: Tx, user_id: int) -> Member | None:
    return await tx.first(_IN_PRIVATE, user=user_id)


async def member_in_group(tx: Tx, user_id: int, chat_id: int) -> Member | None:
    return await tx.first(_IN_GROUP, user=user_id, chat=chat_id)


async def membership_status(
    tx: Tx, workspace_id: UUID, user_id: int, chat_id: int = 0
) -> MembershipStatus | None:
    found = await tx.run(_STANDING, workspace=workspace_id, user=user_id, chat=chat_id)
    return MembershipStatus(*found[0]) if found else None


async def administers(tx: Tx, workspace_id: UUID, user_id: int) -> bool:
    found = await membership_status(tx, workspace_id, user_id)
    return found is not None and found.role.administers


async def member(tx: Tx, workspace_id: UUID, user_id: int) -> Member | None:
    query = select(Member).where(Member.workspace_id == workspace_id, Member.user_id == user_id)
    return await tx.first(query.execution_options(populate_existing=True))


async def members(tx: Tx, workspace_id: UUID, *roles: Role) -> list[Member]:
    """The workspace's members who have one of these roles, or all of them if none is given."""
    query = select(Member).where(
        Member.workspace_id == workspace_id, col(Member.role).in_(roles or list(Role))
    )
    return await tx.all(query.order_by(col(Member.id)))


async def has_members(tx: Tx) -> bool:
    """Whether any workspace has a member."""
    return await tx.first(select(Member.id)) is not None


async def memberships(tx: Tx, user_id: int) -> list[tuple[Member, Workspace]]:
    query = select(Member, Workspace).join(Workspace).where(Member.user_id == user_id)
    return list(await tx.exec(query.order_by(col(Member.id))))


async def rename(tx: Tx, person: Person) -> None:
    await tx.run(_RENAME, user=person.id, name=person.name, username=person.username)


async def group(tx: Tx, chat_id: int) -> Group | None:
    return await tx.first(select(Group).where(Group.chat_id == chat_id))


async def mirror_members(tx: Tx, workspace_id: UUID, user_ids: Sequence[int]) -> tuple[list[int], list[int]]:
    """Makes the members that came from the settings be exactly these, the first as their owner.

    Returns who was added and who was removed.
    """
    present = {member.user_id: member for member in await members(tx, workspace_id)}
    removed = [
        each.user_id for each in present.values() if each.from_settings and each.user_id not in user_ids
    ]
    await tx.exec(delete(Member).where(col(Member.from_settings), col(Member.user_id).in_(removed)))
    for user_id in user_ids:
        member = present.get(user_id) or Member(workspace_id=workspace_id, user_id=user_id, role=Role.MEMBER)
        if user_id == user_ids[0]:
            member.role = Role.OWNER
        elif member.role is Role.OWNER:
            member.role = Role.MEMBER
        member.from_settings = True
        tx.add(member)
    return [user_id for user_id in user_ids if user_id not in present], removed


async def mirror_group(tx: Tx, workspace_id: UUID, chat_id: int | None) -> bool:
    """Whether that changed anything."""
    stale = delete(Group).where(col(Group.from_settings), col(Group.chat_id) != chat_id)
    changed = (await tx.exec(stale)).rowcount > 0
    if chat_id is None:
        return changed
    if (linked := await group(tx, chat_id)) is None:
        await tx.insert_new(Group(workspace_id=workspace_id, chat_id=chat_id, from_settings=True))
    elif linked.workspace_id == workspace_id and not linked.from_settings:
        linked.from_settings = True
    else:
        return changed
    return True
