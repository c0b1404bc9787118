"""Queries about connected repositories."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import delete, update
from sqlmodel import col, select

from infra.db.database import Tx
from models.github import RepositoryInfo
from models.repositories import Repository


async def of_workspace(tx: Tx, workspace_id: UUID) -> list[Repository]:
    query = select(Repository).where(Repository.workspace_id == workspace_id)
    return await tx.all(query.order_by(col(Repository.full_name)))


async def from_settings(tx: Tx) -> list[Repository]:
    return await tx.all(select(Repository).where(col(Repository.from_settings)))


async def save_info(tx: Tx, repository_id: UUID, info: RepositoryInfo) -> None:
    await tx.exec(update(Repository).where(col(Repository.id) == repository_id).values(info=info))


async def mirror_settings(tx: Tx, workspace_id: UUID, names: Collection[str]) -> None:
    """Makes the repositories that came from the settings be exactly these."""
    await tx.exec(
        delete(Repository).where(col(Repository.from_settings), col(Repository.full_name).not_in(names))
    )
    for name in names:
        await tx.insert_new(Repository(workspace_id=workspace_id, full_name=name, from_settings=True))
