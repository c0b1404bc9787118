"""Parked jobs: those whose workflow kept failing. The requester is told, and each start tries them again."""

from functools import partial

from activities.chat.cancel import stop_run
from activities.desk import Desk
from activities.jobs.subjects import subject_of
from infra.db import jobs
from infra.db.database import Tx
from models.chat.runs import Run
from models.jobs import Job, JobKind
from models.rows import ActorRow

_ENDED = "I could not answer that, because of a fault on my side. The operator can see it. Please ask again."
_SET_ASIDE = "Some work that you asked for is stuck, because of a fault on my side. The operator can see it."


async def sweep(desk: Desk) -> None:
    await desk.jobs.sweep(on_parked=partial(_tell_requester, desk))


async def retry_parked(desk: Desk) -> None:
    """Retries all parked jobs at start-up, since an upgrade or a repair may have removed the cause."""
    async with desk.db.transaction() as tx:
        await jobs.unpark_all(tx)


async def _tell_requester(desk: Desk, tx: Tx, job: Job) -> None:
    subject, key = await subject_of(tx, job.workflow, job.subject_id), f"job:{job.id}:parked"
    if isinstance(subject, Run) and subject.ended_at:  # only sending its answer or notice is left
        await desk.jobs.start(tx, JobKind.DELIVERY, subject.id, subject.workspace_id)
    elif isinstance(subject, Run):  # left open, it would hold up its thread
        await stop_run(desk, tx, subject)
        await desk.outbox.post(tx, key, subject.actor, _ENDED, reply_to=subject.reply_to)
    elif isinstance(subject, ActorRow):
        await desk.outbox.post(tx, key, subject.actor, _SET_ASIDE)
