"""The writes that close, in a restored database, all that was in flight."""

from dataclasses import dataclass, field
from uuid import UUID

from sqlalchemy import Enum, Table, delete, update
from sqlmodel import col, select

from infra.db.database import Tx, table_of
from models.approvals import Approval, ApprovalState
from models.automations.tables import Automation, Occurrence, OccurrenceState, occurrence_id
from models.chat.runs import Run
from models.coding.tables import CodingHostStatus, Stage, Task
from models.delivery.tables import Delivery, DeliveryKind, DeliveryState
from models.effects import Effect, EffectState
from models.jobs import Job, JobKind, Queue, WorkerHeartbeat, workflow_id
from models.opencode.tables import HostCommand, Turn
from models.providers.spending import Charge, ChargeState
from models.repositories import QueuedEvent, QueuedEventState, RepositoryPoll
from models.review.tables import PullReview, ReviewedPull, ReviewReply
from models.rows import ActorRow, columns_of, now
from models.telegram.inbox import Update, UpdateState

RESTORED = "restored"
# With tasks, every table that has `ended_at`.
WORK: tuple[type[ActorRow], ...] = (Run, Occurrence, PullReview, ReviewReply, Turn, HostCommand)
_IS_WORKING = col(Task.stage).in_([stage for stage in Stage if stage.is_working])
_IS_APPROVED = col(Approval.state) == ApprovalState.APPROVED
_IS_UNSENT = col(Delivery.state) == DeliveryState.PENDING
_IS_DEFERRED = col(Update.state) == UpdateState.DEFERRED


@dataclass(frozen=True)
class Unfinished:
    work: list[ActorRow]
    answers: list[Delivery]
    pulls: dict[UUID, ReviewedPull]
    messages: list[Delivery] = field(default_factory=list)  # cards, notices and replies to commands
    updates: list[Update] = field(default_factory=list)
    due: list[Automation] = field(default_factory=list)


async def unfinished(tx: Tx) -> Unfinished:
    work: list[ActorRow] = []
    for kind in WORK:
        work += await tx.all(select(kind).where(table_of(kind).c.ended_at.is_(None)).order_by(col(kind.id)))
    work += await tx.all(select(Task).where(_IS_WORKING))
    work += await tx.all(select(Approval).where(_IS_APPROVED))
    reviewed = {each.pull_id for each in work if isinstance(each, PullReview | ReviewReply)}
    is_new_message = Delivery.kind == DeliveryKind.CONTROL, col(Delivery.revises).is_(None)
    return Unfinished(
        work=work,
        answers=await tx.all(select(Delivery).where(_IS_UNSENT, Delivery.kind == DeliveryKind.ANSWER)),
        pulls={pull_id: await tx.get_one(ReviewedPull, pull_id) for pull_id in reviewed},
        messages=await tx.all(select(Delivery).where(_IS_UNSENT, *is_new_message)),
        updates=await tx.all(select(Update).where(_IS_DEFERRED)),
        due=await tx.all(select(Automation).where(col(Automation.next_at) <= now())),
    )


async def post(tx: Tx, notice: Delivery) -> None:
    """Posts a notice without Temporal. The first worker's sweep finds its job and starts it."""
    await tx.insert(notice)
    job = Job(
        id=workflow_id(JobKind.DELIVERY, notice.id),
        workflow=JobKind.DELIVERY,
        subject_id=notice.id,
        workspace_id=notice.workspace_id,
        queue=Queue.CHAT,
        check_at=now(),
    )
    await tx.insert(job)


async def mark_effects_unknown(tx: Tx) -> int:
    """Marks every effect in flight as unknown, including released ones that were about to be retried."""
    reserved = update(Charge).where(col(Charge.state) == ChargeState.RESERVED)
    await tx.exec(reserved.values(state=ChargeState.UNKNOWN))
    going_on = col(Effect.subject_id).in_(select(Job.subject_id))
    released = (col(Effect.state) == EffectState.RELEASED) & going_on
    unsettled = update(Effect).where((col(Effect.state) == EffectState.RESERVED) | released)
    doubted = await tx.exec(unsettled.values(state=EffectState.UNKNOWN, cause=RESTORED, settled_at=now()))
    return doubted.rowcount


async def mark_deliveries_uncertain(tx: Tx) -> int:
    pending = update(Delivery).where(_IS_UNSENT)
    return (await tx.exec(pending.values(state=DeliveryState.UNCERTAIN, cause=RESTORED))).rowcount


async def settle_approvals(tx: Tx) -> None:
    """Marks approved actions as uncertain, and expires overdue approvals.

    No card is edited, since the old installation may have updated it after the backup.
    """
    approved = update(Approval).where(_IS_APPROVED)
    await tx.exec(approved.values(state=ApprovalState.UNCERTAIN))
    late = (col(Approval.state) == ApprovalState.PENDING) & (col(Approval.expires_at) <= now())
    await tx.exec(update(Approval).where(late).values(state=ApprovalState.EXPIRED))


async def pause_tasks(tx: Tx) -> None:
    working = update(Task).where(_IS_WORKING).values(holder=None, call_open=False)
    await tx.exec(working.values(stage=Stage.PAUSED, moves=Task.moves + 1, moved_at=now()))
    await tx.exec(update(Task).where(col(Task.ended_at).is_(None)).values(host=None))


async def explain_reviews(tx: Tx, notice: str) -> None:
    running = update(PullReview).where(col(PullReview.ended_at).is_(None))
    await tx.exec(running.values(notice=notice, holder=None, judgement=None))


async def end_open_work(tx: Tx) -> None:
    for table in map(table_of, WORK):
        await tx.exec(update(table).where(table.c.ended_at.is_(None)).values(_ending(table)))


def _ending(table: Table) -> dict[str, object]:
    ending: dict[str, object] = {"ended_at": now()}
    if "state" in table.c and isinstance(states := table.c.state.type, Enum) and "failed" in states.enums:
        ending["state"] = "failed"
    if "cause" in table.c:
        ending["cause"] = RESTORED
    return ending


async def skip_to_the_present(tx: Tx) -> None:
    """Skips what arrived or fell due since the backup, because the old installation may have handled it."""
    deferred = update(Update).where(_IS_DEFERRED)
    await tx.exec(deferred.values(state=UpdateState.PARKED, error=RESTORED))
    waiting = update(QueuedEvent).where(col(QueuedEvent.state) == QueuedEventState.WAITING)
    await tx.exec(waiting.values(state=QueuedEventState.PARKED, error=RESTORED))
    behind = update(ReviewedPull).where(col(ReviewedPull.shown) != ReviewedPull.revision)
    await tx.exec(behind.values(shown=ReviewedPull.revision))  # its summary may have been posted since
    for poll in await tx.all(select(RepositoryPoll)):
        poll.state = poll.state.model_copy(update={"not_before": now()})
    for automation in await tx.all(select(Automation).where(col(Automation.next_at) <= now())):
        missed = last_time_of(automation)
        automation.next_at = automation.plan.when.after(now()) if automation.plan.when else None
        if missed:
            await tx.insert_new(missed)


def last_time_of(automation: Automation) -> Occurrence | None:
    """A missed occurrence for a due automation with no later time, so that it is not deleted as finished."""
    when, due = automation.plan.when, automation.next_at
    if due is None or (when and when.after(now())):
        return None
    missed = Occurrence(
        id=occurrence_id(automation.id, due),
        **columns_of(automation.actor),
        automation_id=automation.id,
        due_at=due,
        zone=automation.plan.zone,
    )
    missed.end(OccurrenceState.MISSED, now(), RESTORED)
    return missed


async def restart_jobs(tx: Tx) -> None:
    """Nudges every job, so that it runs again even if this Temporal remembers it as complete."""
    await tx.exec(update(Job).values(nudges=Job.nudges + 1))
    await tx.exec(delete(WorkerHeartbeat))
    await tx.exec(delete(CodingHostStatus))
