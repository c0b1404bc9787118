"""Queries about invitations, and about the people who were turned away."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import delete
from sqlmodel import col, select

from infra.db.database import Tx
from models.invitations import Invitation, Knock
from models.rows import now


async def lock_unexpired(tx: Tx, digest: bytes) -> Invitation | None:
    query = select(Invitation).where(Invitation.digest == digest, Invitation.expires_at > now())
    return await tx.first(query.with_for_update())


async def knocks(tx: Tx, workspace_id: UUID, limit: int) -> list[Knock]:
    query = select(Knock).where(Knock.workspace_id == workspace_id)
    return await tx.all(query.order_by(col(Knock.id).desc()).limit(limit))


async def take_knock(tx: Tx, workspace_id: UUID, user_id: int) -> Knock | None:
    theirs = delete(Knock).where(col(Knock.workspace_id) == workspace_id, col(Knock.user_id) == user_id)
    knock: Knock | None = (await tx.exec(theirs.returning(Knock))).scalar()
    return knock


async def forget_private_knock(tx: Tx, user_id: int) -> None:
    await tx.exec(delete(Knock).where(col(Knock.user_id) == user_id, col(Knock.chat_id) == user_id))


async def remove_old(tx: Tx, knocks_before: datetime) -> None:
    await tx.exec(delete(Invitation).where(col(Invitation.expires_at) < now()))
    await tx.exec(delete(Knock).where(col(Knock.created_at) < knocks_before))
