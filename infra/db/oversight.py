"""Queries about a workspace's work, for those who oversee it."""

from typing import TypeVar
from uuid import UUID

from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from infra.db.database import Tx
from models.approvals import Approval, ApprovalState
from models.chat.runs import Run
from models.effects import Effect
from models.rows import ActorRow
from models.workspaces.tables import Group, Member

R = TypeVar("R", bound=ActorRow)


def _rows_of(table: type[R], of: Member | Group) -> SelectOfScalar[R]:
    theirs = table.user_id == of.user_id if isinstance(of, Member) else table.chat_id == of.chat_id
    return select(table).where(table.workspace_id == of.workspace_id, theirs).order_by(col(table.id))


async def open_runs(tx: Tx, of: Member | Group) -> list[Run]:
    return await tx.all(_rows_of(Run, of).where(col(Run.ended_at).is_(None)))


async def lock_pending_approvals(tx: Tx, of: Member | Group) -> list[Approval]:
    query = _rows_of(Approval, of).where(Approval.state == ApprovalState.PENDING)
    return await tx.all(query.with_for_update(key_share=True))


async def effects_of(tx: Tx, subject_id: UUID) -> list[Effect]:
    return await tx.all(select(Effect).where(Effect.subject_id == subject_id).order_by(col(Effect.id)))
