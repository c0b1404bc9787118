"""Queries for the names of what audit entries refer to."""

from collections.abc import Collection
from uuid import UUID

from sqlmodel import SQLModel, col, select

from infra.db.database import Tx
from models.oversight.audit import AuditEntry
from models.repositories import Repository
from models.workspaces.tables import Group, Member


async def member_names(tx: Tx, workspace_id: UUID | None, user_ids: Collection[int]) -> dict[int, str]:
    """Outside a workspace, from any of the person's memberships."""
    query = select(Member.user_id, Member.name).where(col(Member.user_id).in_(user_ids), Member.name != "")
    return dict(list(await tx.exec(query.where(workspace_id is None or Member.workspace_id == workspace_id))))


async def group_titles(tx: Tx, workspace_id: UUID | None) -> dict[int, str]:
    query = select(Group.chat_id, Group.title).where(Group.workspace_id == workspace_id, Group.title != "")
    return dict(list(await tx.exec(query)))


async def repository_names(tx: Tx, workspace_id: UUID | None, ids: Collection[UUID]) -> dict[UUID, str]:
    """Repositories' names by id. A removed one's name comes from the audit entry of its removal."""
    query = select(Repository.id, Repository.full_name).where(col(Repository.id).in_(ids))
    names = dict(list(await tx.exec(query)))
    if gone := set(ids) - names.keys():
        removals = select(AuditEntry).where(
            AuditEntry.workspace_id == workspace_id,
            AuditEntry.action == "repository.removed",
            col(AuditEntry.subject_id).in_(gone),
        )
        found = await tx.all(removals)
        names |= {entry.subject_id: str(entry.detail.get("name")) for entry in found if entry.subject_id}
    return names


async def existing(tx: Tx, table: str, ids: Collection[UUID]) -> list[UUID]:
    key = SQLModel.metadata.tables[table].c.id
    return await tx.all(select(key).where(key.in_(ids)))
