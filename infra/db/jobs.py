"""The jobs' queries."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, func, tuple_, update
from sqlmodel import col, select

from infra.db.database import Tx
from models.jobs import Job
from models.rows import now


async def claim_due(tx: Tx, *, again_in: timedelta, limit: int) -> list[Job]:
    """Jobs to look at. No other sweep gets them, unless this one dies and `again_in` passes."""
    waiting = select(Job.id).where(Job.check_at <= now(), col(Job.parked_at).is_(None))
    due = waiting.order_by(col(Job.check_at)).limit(limit).with_for_update(skip_locked=True)
    claim = update(Job).where(col(Job.id).in_(due))
    return list((await tx.exec(claim.values(check_at=now() + again_in).returning(Job))).scalars())


async def nudge(tx: Tx, job_id: str, *, by: datetime) -> Job | None:
    """Counts a nudge, to be checked `by` that time. A parked job gets one more try."""
    changes = {"nudges": Job.nudges + 1, "check_at": func.least(Job.check_at, by), "parked_at": None}
    nudged = update(Job).where(col(Job.id) == job_id).values(changes).returning(Job)
    job: Job | None = (await tx.exec(nudged.execution_options(populate_existing=True))).scalar()
    return job


async def mark_sent(tx: Tx, job: Job) -> None:
    """Records that the workflow has the nudges that the job had when it was read."""
    same = update(Job).where(col(Job.id) == job.id, col(Job.created_at) == job.created_at)
    await tx.exec(same.values(nudges_sent=func.greatest(Job.nudges_sent, job.nudges)))


async def mark_all_sent(tx: Tx, job_id: str) -> None:
    await tx.exec(update(Job).where(col(Job.id) == job_id).values(nudges_sent=Job.nudges))


def _not_nudged_since_read(jobs: Sequence[Job]) -> ColumnElement[bool]:
    return tuple_(col(Job.id), col(Job.nudges)).in_([(job.id, job.nudges) for job in jobs])


async def postpone(tx: Tx, jobs: list[Job], by: timedelta) -> None:
    checked = update(Job).where(_not_nudged_since_read(jobs))
    await tx.exec(checked.values(nudges_sent=Job.nudges, check_at=now() + by))


async def remove(tx: Tx, jobs: list[Job]) -> None:
    await tx.exec(delete(Job).where(_not_nudged_since_read(jobs)))


async def record_failures(tx: Tx, job: Job) -> None:
    failed = update(Job).where(col(Job.id) == job.id)
    await tx.exec(failed.values(failures=job.failures, parked_at=job.parked_at))


async def unpark_all(tx: Tx) -> None:
    parked = update(Job).where(col(Job.parked_at).is_not(None))
    await tx.exec(parked.values(parked_at=None, failures=0, check_at=now()))
