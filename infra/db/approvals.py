"""Queries about approvals."""

from sqlmodel import col, select

from infra.db.database import Tx
from models.access import Actor
from models.approvals import Approval, ApprovalState
from models.repositories import Repository


async def unsettled_for(tx: Tx, actor: Actor) -> list[Approval]:
    query = select(Approval).where(
        Approval.workspace_id == actor.workspace_id,
        Approval.user_id == actor.user_id,
        Approval.chat_id == actor.address.chat_id,
        col(Approval.state).in_([ApprovalState.PENDING, ApprovalState.APPROVED, ApprovalState.UNCERTAIN]),
    )
    return await tx.all(query.order_by(col(Approval.id).desc()).limit(5))


async def pending_with_repositories(tx: Tx, action: str) -> list[tuple[Approval, Repository]]:
    """Each waiting card of this action, once with each repository of its workspace."""
    query = select(Approval, Repository).where(
        Approval.state == ApprovalState.PENDING,
        Approval.action == action,
        Repository.workspace_id == Approval.workspace_id,
    )
    return list(await tx.exec(query.order_by(col(Approval.id))))
