"""Queries about queued GitHub events, and the polls that look for them."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from sqlalchemy import ColumnElement, delete, exists, func, or_, update
from sqlmodel import col, select

from infra.db.database import Tx, table_of
from models.github.events import PollState
from models.repositories import QueuedEvent, QueuedEventState, Repository, RepositoryPoll, WebhookDelivery
from models.rows import now


async def lock_next(tx: Tx, repository_id: UUID) -> QueuedEvent | None:
    waiting = select(QueuedEvent).where(
        QueuedEvent.repository_id == repository_id, QueuedEvent.state == QueuedEventState.WAITING
    )
    return await tx.first(waiting.order_by(col(QueuedEvent.position)).with_for_update(key_share=True))


async def lock_queue(tx: Tx, repository_id: UUID) -> None:
    """Waits for any other transaction that has locked this repository's queue."""
    await tx.exec(select(func.pg_advisory_xact_lock(func.hashtext(f"repodesk events {repository_id}"))))


async def has_any(tx: Tx, repository_id: UUID, listener: str, keys: Collection[str]) -> bool:
    theirs = select(QueuedEvent.id).where(
        QueuedEvent.repository_id == repository_id, QueuedEvent.listener == listener
    )
    return await tx.first(theirs.where(col(QueuedEvent.key).in_(keys))) is not None


async def forget(tx: Tx, before: datetime) -> None:
    await tx.exec(
        delete(QueuedEvent).where(
            col(QueuedEvent.created_at) < before, col(QueuedEvent.state) != QueuedEventState.WAITING
        )
    )
    await tx.exec(delete(WebhookDelivery).where(col(WebhookDelivery.created_at) < before))


async def due_for_poll(tx: Tx, repository_ids: Collection[UUID]) -> list[Repository]:
    later = exists().where(
        col(RepositoryPoll.repository_id) == Repository.id, col(RepositoryPoll.due_at) > now()
    )
    return await tx.all(select(Repository).where(col(Repository.id).in_(repository_ids), ~later))


async def claim_poll(
    tx: Tx,
    repository: Repository,
    next_at: datetime,
    *,
    worker: str = "",
    takeover_before: datetime | None = None,
) -> PollState | None:
    """None if another worker has taken this turn.

    With `takeover_before`, the turn is left to whoever took the last one, unless it was due before that time.
    """
    await tx.insert_new(RepositoryPoll(workspace_id=repository.workspace_id, repository_id=repository.id))
    due_at = col(RepositoryPoll.due_at)
    due: list[ColumnElement[bool]] = [col(RepositoryPoll.repository_id) == repository.id, due_at <= now()]
    if takeover_before:
        last = table_of(RepositoryPoll).c.state["polled_by"].as_string()
        due.append(or_(last.is_(None), last == worker, due_at <= takeover_before))
    claim = update(RepositoryPoll).where(*due).values(due_at=next_at).returning(col(RepositoryPoll.state))
    state: PollState | None = (await tx.exec(claim)).scalar()
    return state


async def save_poll(tx: Tx, repository_id: UUID, state: PollState) -> None:
    await tx.exec(
        update(RepositoryPoll).where(col(RepositoryPoll.repository_id) == repository_id).values(state=state)
    )
