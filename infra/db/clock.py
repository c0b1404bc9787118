"""Queries about times that were stored while the clock was far ahead."""

from datetime import datetime, timedelta

from sqlalchemy import delete, func, update
from sqlmodel import col, select

from infra.db.database import Tx
from models.automations.tables import Automation, Occurrence, OccurrenceState
from models.delivery.pacing import Pace
from models.jobs import Job
from models.repositories import RepositoryPoll
from models.rows import now

_LONGEST_JOB_DELAY = timedelta(days=2)


async def forget_early_misses(tx: Tx) -> None:
    """Reschedules the occurrences that were marked as missed although their time has not come yet."""
    early = Occurrence.state == OccurrenceState.MISSED, Occurrence.due_at > now()
    for occurrence in await tx.all(select(Occurrence).where(*early)):
        automation = await tx.lock(Automation, occurrence.automation_id) if occurrence.automation_id else None
        if automation and automation.plan.when and not automation.paused:
            automation.next_at, automation.missed = automation.plan.when.after(now()), False
        await tx.delete(occurrence)


async def scheduled_after(tx: Tx, moment: datetime) -> list[Automation]:
    return await tx.all(select(Automation).where(col(Automation.next_at) > moment))


async def end_far_waits(tx: Tx) -> None:
    """Resets stored times that lie far in the future, which would block sending, polling or recovery."""
    in_an_hour = now() + timedelta(hours=1)
    await tx.exec(
        delete(Pace).where(func.greatest(Pace.message_at, Pace.any_call_at) > in_an_hour.timestamp())
    )
    await tx.exec(update(RepositoryPoll).where(col(RepositoryPoll.due_at) > in_an_hour).values(due_at=now()))
    await tx.exec(update(Job).where(col(Job.check_at) > now() + _LONGEST_JOB_DELAY).values(check_at=now()))
    ahead = col(Automation.covered_until) > in_an_hour
    await tx.exec(update(Automation).where(ahead).values(covered_until=now().replace(microsecond=0)))
