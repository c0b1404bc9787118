"""The jobs' queries."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, func, tuple_, update
from sqlmodel import col, select

from infra.db.database import Tx
from models.jobs import Job
from models.rows import now


async def claim_due(tx: Tx, *, again_in: timedelta, limit: int) -> list[Job]:
    """Jobs to look at. No other sweep gets them, unless this one dies and `again_in` passes."""
    due = select(Job.id).where(Job.check_at <= now()).order_by(col(Job.check_at)).limit(limit)
    claim = update(Job).where(col(Job.id).in_(due.with_for_update(skip_locked=True)))
    return list((await tx.exec(claim.values(check_at=now() + again_in).returning(Job))).scalars())


async def nudge(tx: Tx, job_id: str, *, by: datetime) -> bool:
    """Counts a nudge, to be checked `by` that time. False if there is no such job."""
    soon = func.least(Job.check_at, by)
    nudged = await tx.exec(
        update(Job).where(col(Job.id) == job_id).values(nudges=Job.nudges + 1, check_at=soon)
    )
    return nudged.rowcount > 0


def _not_nudged_since_read(jobs: list[Job]) -> ColumnElement[bool]:
    return tuple_(col(Job.id), col(Job.nudges)).in_([(job.id, job.nudges) for job in jobs])


async def postpone(tx: Tx, jobs: list[Job], by: timedelta) -> None:
    await tx.exec(update(Job).where(_not_nudged_since_read(jobs)).values(nudges=0, check_at=now() + by))


async def remove(tx: Tx, jobs: list[Job]) -> None:
    await tx.exec(delete(Job).where(_not_nudged_since_read(jobs)))
