"""Queries about invitations and access requests."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import delete
from sqlmodel import col, select

from infra.db.database import Tx
from models.rows import now
from models.workspaces.invitations import AccessRequest, Invitation


async def lock_unexpired(tx: Tx, digest: bytes) -> Invitation | None:
    query = select(Invitation).where(Invitation.digest == digest, Invitation.expires_at > now())
    return await tx.first(query.with_for_update())


async def access_requests(tx: Tx, workspace_id: UUID, limit: int) -> list[AccessRequest]:
    query = select(AccessRequest).where(AccessRequest.workspace_id == workspace_id)
    return await tx.all(query.order_by(col(AccessRequest.id).desc()).limit(limit))


async def take_access_request(tx: Tx, workspace_id: UUID, user_id: int) -> AccessRequest | None:
    theirs = delete(AccessRequest).where(
        col(AccessRequest.workspace_id) == workspace_id, col(AccessRequest.user_id) == user_id
    )
    knock: AccessRequest | None = (await tx.exec(theirs.returning(AccessRequest))).scalar()
    return knock


async def forget_private_access_request(tx: Tx, user_id: int) -> None:
    await tx.exec(
        delete(AccessRequest).where(
            col(AccessRequest.user_id) == user_id, col(AccessRequest.chat_id) == user_id
        )
    )


async def remove_old(tx: Tx, knocks_before: datetime) -> None:
    await tx.exec(delete(Invitation).where(col(Invitation.expires_at) < now()))
    await tx.exec(delete(AccessRequest).where(col(AccessRequest.created_at) < knocks_before))
