"""Queries about coding tasks, their policies, and the machines that run them."""

from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import delete, func, literal_column, update
from sqlalchemy.dialects.postgresql import insert
from sqlmodel import col, select

from infra.db.database import Tx
from models.access import Actor
from models.approvals import Approval, ApprovalState
from models.chat.pieces import Piece
from models.coding.policy import CodingPolicy, Rules
from models.coding.tables import CodingHostStatus, Task, TaskEntry, TaskPatch
from models.delivery.tables import Delivery, DeliveryKind
from models.effects import Effect, EffectCause, EffectKind, EffectState
from models.telegram.types import Address, Attachment

_OPEN = col(Task.ended_at).is_(None)
_START = col(Effect.kind) == EffectKind.RUNNER_START
_MOST_UNCONFIRMED = 20
_HOST_GONE_AFTER = timedelta(seconds=30)


async def policy(tx: Tx, repository_id: UUID) -> CodingPolicy | None:
    return await tx.first(select(CodingPolicy).where(CodingPolicy.repository_id == repository_id))


async def lock_policy(tx: Tx, repository_id: UUID) -> CodingPolicy:
    query = select(CodingPolicy).where(CodingPolicy.repository_id == repository_id)
    return (await tx.exec(query.with_for_update(key_share=True))).one()


async def rules(tx: Tx, repository_id: UUID) -> Rules:
    found = await policy(tx, repository_id)
    return found.rules if found else Rules()


async def watched(tx: Tx) -> list[tuple[UUID, datetime]]:
    """The repositories to poll for tasks: those with a policy, which includes all that have had a task."""
    return list(await tx.exec(select(CodingPolicy.repository_id, CodingPolicy.created_at)))


async def by_ids(tx: Tx, ids: Collection[UUID]) -> list[Task]:
    return await tx.all(select(Task).where(col(Task.id).in_(ids)))


async def by_key(tx: Tx, key: str) -> Task | None:
    return await tx.first(select(Task).where(Task.key == key))


async def behind(tx: Tx, subject_id: UUID) -> Task | None:
    """The task that a message is about: itself, or by way of the approval of its start or its change."""
    approved = select(Approval.subject_id).where(Approval.id == subject_id).scalar_subquery()
    is_it = (Task.id == func.coalesce(approved, subject_id)) | (Task.key == f"approval:{subject_id}")
    return await tx.first(select(Task).where(is_it))


async def lock_pending(
    tx: Tx, workspace_id: UUID, action: str, subject_id: UUID | None = None
) -> list[Approval]:
    query = select(Approval).where(
        Approval.workspace_id == workspace_id,
        Approval.state == ApprovalState.PENDING,
        col(Approval.action).startswith(action),
        subject_id is None or Approval.subject_id == subject_id,
    )
    return await tx.all(query.with_for_update(key_share=True, skip_locked=True))


async def album_attachments(tx: Tx, actor: Actor, album_id: str) -> list[Attachment | None]:
    query = select(Piece).where(
        Piece.chat_id == actor.address.chat_id, Piece.user_id == actor.user_id, Piece.album_id == album_id
    )
    return [piece.attachment for piece in await tx.all(query.order_by(col(Piece.seq)))]


async def unconfirmed(tx: Tx, address: Address) -> list[Delivery]:
    """The cards and notices here that Telegram has not confirmed, newest first."""
    query = select(Delivery).where(
        Delivery.kind == DeliveryKind.CONTROL,
        Delivery.chat_id == address.chat_id,
        Delivery.topic_id == address.topic_id,
        col(Delivery.state) != literal_column("'sent'"),  # as its index spells it
    )
    return await tx.all(query.order_by(col(Delivery.seq).desc()).limit(_MOST_UNCONFIRMED))


async def open_in_chat(tx: Tx, workspace_id: UUID, chat_id: int) -> list[Task]:
    query = select(Task).where(Task.workspace_id == workspace_id, Task.chat_id == chat_id, _OPEN)
    return await tx.all(query.order_by(col(Task.id)))


async def open_in_repository(tx: Tx, repository_id: UUID) -> list[Task]:
    return await tx.all(select(Task).where(Task.repository_id == repository_id, _OPEN))


async def entries(tx: Tx, task_id: UUID, after: int = 0) -> list[TaskEntry]:
    query = select(TaskEntry).where(TaskEntry.task_id == task_id, TaskEntry.number > after)
    return await tx.all(query.order_by(col(TaskEntry.number)))


async def patch(tx: Tx, task_id: UUID) -> bytes:
    return await tx.first(select(TaskPatch.content).where(TaskPatch.task_id == task_id)) or b""


async def save_patch(tx: Tx, task: Task, content: bytes) -> None:
    """Replaces the task's patch, and clears its check results, which were for the old one."""
    await tx.exec(delete(TaskPatch).where(col(TaskPatch.task_id) == task.id))
    if content:
        await tx.insert(TaskPatch(workspace_id=task.workspace_id, task_id=task.id, content=content))
    task.has_patch, task.checks = bool(content), None


async def count_starts(tx: Tx, task_id: UUID) -> int:
    return await tx.first(select(func.count()).where(_START, Effect.subject_id == task_id)) or 0


async def write_off_starts(tx: Tx, task_id: UUID) -> None:
    is_open = col(Effect.state).in_([EffectState.RESERVED, EffectState.UNKNOWN])
    starts = update(Effect).where(_START, col(Effect.subject_id) == task_id, is_open)
    await tx.exec(
        starts.values(state=EffectState.REJECTED, cause=EffectCause.INTERRUPTED, settled_at=func.now())
    )


async def settle_superseded(tx: Tx, task_id: UUID, kind: EffectKind) -> None:
    """Closes a task's unknown pushes or pull requests after a later attempt has succeeded."""
    unknown = col(Effect.state) == EffectState.UNKNOWN
    earlier = update(Effect).where(col(Effect.subject_id) == task_id, col(Effect.kind) == kind, unknown)
    await tx.exec(earlier.values(state=EffectState.REJECTED, cause="effect_superseded"))


async def report_host(
    tx: Tx, queue: str, problem: str | None, *, has_registries: bool, policy_sets_network: bool = False
) -> None:
    network = {"has_registries": has_registries, "policy_sets_network": policy_sets_network}
    news = {"seen_at": func.now(), "problem": problem, **network}
    await tx.exec(
        insert(CodingHostStatus)
        .values(queue=queue, **news)
        .on_conflict_do_update(index_elements=["queue"], set_=news)
    )


async def live_hosts(tx: Tx) -> list[CodingHostStatus]:
    return await tx.all(
        select(CodingHostStatus).where(col(CodingHostStatus.seen_at) > func.now() - _HOST_GONE_AFTER)
    )
