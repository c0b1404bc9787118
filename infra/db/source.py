"""Queries for reading source: which mirrors a host may keep, and as which member `repodesk mcp` reads."""

from uuid import UUID

from sqlmodel import select

from infra.db.database import Tx
from models.repositories import Repository
from models.workspaces.tables import Member, Workspace


async def connected(tx: Tx) -> list[UUID]:
    return await tx.all(select(Repository.id))


async def member_of(tx: Tx, user_id: int, slug: str) -> Member | None:
    return await tx.first(
        select(Member).join(Workspace).where(Member.user_id == user_id, Workspace.slug == slug)
    )
