"""Queries for the stored rows that show a lasting fault."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from sqlalchemy import func
from sqlmodel import col, select

from infra.db.database import Tx
from models.automations.tables import Automation, Block, Occurrence, OccurrenceState
from models.jobs import Job
from models.providers.tables import Provider
from models.repositories import QueuedEvent, QueuedEventState, Repository

_RAN = (OccurrenceState.DELIVERED, OccurrenceState.UNCERTAIN, OccurrenceState.SILENT, OccurrenceState.FAILED)


async def refusing_providers(tx: Tx) -> list[Provider]:
    return await tx.all(select(Provider).where(col(Provider.fault).is_not(None)))


async def troubled_repositories(tx: Tx) -> list[Repository]:
    return await tx.all(select(Repository).where(col(Repository.trouble).is_not(None)))


async def parked_events(tx: Tx) -> list[tuple[UUID, int]]:
    """The number of parked GitHub events in each workspace."""
    counts = select(QueuedEvent.workspace_id, func.count()).group_by(col(QueuedEvent.workspace_id))
    return list(await tx.exec(counts.where(QueuedEvent.state == QueuedEventState.PARKED)))


async def parked_jobs(tx: Tx) -> int:
    return (await tx.exec(select(func.count()).where(col(Job.parked_at).is_not(None)))).one()


async def blocked_automations(tx: Tx) -> list[Automation]:
    """The automations that are blocked by a fault. A pause is not one."""
    blocked = col(Automation.blocked) != Block.WORKSPACE_PAUSED
    return await tx.all(select(Automation).where(blocked, ~col(Automation.paused)))


async def failed_automations(tx: Tx, since: datetime, known: Collection[UUID]) -> list[Automation]:
    """Those whose last run failed, among the `known` ones and those with a failure since then."""
    failed = (
        select(Automation.id)
        .join(Occurrence)
        .where(col(Occurrence.ended_at) > since, Occurrence.state == OccurrenceState.FAILED)
    )
    candidates = {*known, *await tx.all(failed.distinct())}
    if not candidates:
        return []
    last = select(Occurrence.state).where(
        Occurrence.automation_id == Automation.id, col(Occurrence.state).in_(_RAN)
    )
    last_state = last.order_by(col(Occurrence.ended_at).desc()).limit(1).scalar_subquery()
    query = select(Automation).where(col(Automation.id).in_(candidates), ~col(Automation.paused))
    return await tx.all(query.where(last_state == OccurrenceState.FAILED))
