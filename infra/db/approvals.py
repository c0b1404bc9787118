"""Queries about approvals."""

from sqlmodel import col, select

from infra.db.database import Tx
from models.access import Actor
from models.approvals import Approval, ApprovalState


async def unsettled_for(tx: Tx, actor: Actor) -> list[Approval]:
    query = select(Approval).where(
        Approval.workspace_id == actor.workspace_id,
        Approval.user_id == actor.user_id,
        Approval.chat_id == actor.address.chat_id,
        col(Approval.state).in_([ApprovalState.PENDING, ApprovalState.APPROVED, ApprovalState.UNCERTAIN]),
    )
    return await tx.all(query.order_by(col(Approval.id).desc()).limit(5))
