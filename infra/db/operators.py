"""Queries about operators, what lets them in, and the workspaces that they were given."""

from uuid import UUID

from sqlalchemy import or_
from sqlmodel import col, select

from infra.db.database import Tx
from models.operators import Operator, Pass, PassKind, WorkspaceGrant
from models.rows import now
from models.workspaces import Workspace


async def first(tx: Tx) -> Operator | None:
    return await tx.first(select(Operator).where(col(Operator.manages_deployment)))


async def named(tx: Tx, name: str) -> Operator | None:
    return await tx.first(select(Operator).where(Operator.name == name.strip().lower()))


async def holder(tx: Tx, kind: PassKind, digest: bytes) -> tuple[Operator, Pass] | None:
    query = (
        select(Operator, Pass)
        .join(Pass)
        .where(Pass.digest == digest, Pass.kind == kind, ~col(Operator.disabled))
        .where(or_(col(Pass.expires_at).is_(None), col(Pass.expires_at) > now()))
    )
    return (await tx.exec(query)).first()


async def granted(tx: Tx, operator_id: UUID, key: UUID | str) -> tuple[Workspace, WorkspaceGrant] | None:
    """The workspace with this id or slug, if the operator has it."""
    query = (
        select(Workspace, WorkspaceGrant)
        .join(WorkspaceGrant)
        .where(WorkspaceGrant.operator_id == operator_id)
    )
    return (
        await tx.exec(query.where(Workspace.id == key if isinstance(key, UUID) else Workspace.slug == key))
    ).first()
