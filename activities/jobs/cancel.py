"""Cancels a job's work for an operator who pressed Cancel in Temporal, and tells whoever asked for it."""

from sqlmodel import SQLModel

from activities.approvals.cards import withdraw
from activities.chat.cancel import stop_run
from activities.coding import conversation
from activities.desk import Desk
from activities.opencode.messages import cancel_turn
from activities.review import queue
from infra.db import automations, opencode
from infra.db.database import Tx
from models.approvals import Approval, ApprovalState
from models.automations.tables import Occurrence, OccurrenceState
from models.chat.runs import Run, RunCause
from models.coding.tables import Task
from models.github.accounts import GitHubSignIn
from models.opencode.tables import Turn
from models.review.tables import PullReview, ReviewedPull, ReviewState
from models.rows import ActorRow, now


async def cancel_subject(desk: Desk, tx: Tx, subject: SQLModel | None) -> bool:
    """Cancels the work that a job is about.

    False if it is too late, or if the work is of a kind that always runs to its end, such as a send.
    """
    match subject:
        case Run():
            stopped = await stop_run(desk, tx, subject)
            return stopped and await _tell(desk, tx, subject, "this request", subject.reply_to)
        case Approval():
            return await _reject(desk, tx, subject)
        case Occurrence():
            return await _cancel_occurrence(desk, tx, subject)
        case GitHubSignIn():
            await tx.delete(subject)
            return await _tell(desk, tx, subject, "your sign-in to GitHub")
        # These three tell the requester by themselves.
        case Task():
            return await _cancel_task(desk, tx, subject)
        case PullReview():
            return await _cancel_review(desk, tx, subject)
        case Turn():
            return await _cancel_turn(desk, tx, subject)
    return False


async def _tell(desk: Desk, tx: Tx, subject: ActorRow, what: str, reply_to: int | None = None) -> bool:
    text = f"An operator stopped {what}."
    await desk.outbox.post(tx, f"job:{subject.id}:cancelled", subject.actor, text, reply_to=reply_to)
    return True


async def _reject(desk: Desk, tx: Tx, found: Approval) -> bool:
    approval = await tx.lock(Approval, found.id)
    if approval is None or approval.state is not ApprovalState.PENDING:
        return False
    await withdraw(desk, tx, approval, "Withdrawn by an operator. Nothing was done.")
    return await _tell(desk, tx, approval, "this proposal")


async def _cancel_occurrence(desk: Desk, tx: Tx, found: Occurrence) -> bool:
    _, occurrence = await automations.lock_occurrence(tx, found.id)
    if occurrence is None or occurrence.ended_at or occurrence.state is OccurrenceState.SENDING:
        return False
    occurrence.end(OccurrenceState.CANCELLED, now(), RunCause.STOPPED)
    if run := await tx.get(Run, occurrence.id):
        await stop_run(desk, tx, run)
    what = "this run of an automation" if occurrence.automation_id else "this recap"
    return await _tell(desk, tx, occurrence, what, occurrence.reply_to)


async def _cancel_task(desk: Desk, tx: Tx, found: Task) -> bool:
    task = await tx.lock(Task, found.id)
    if task is None or task.ended_at:
        return False
    await conversation.cancel(desk, tx, task)
    return True


async def _cancel_review(desk: Desk, tx: Tx, found: PullReview) -> bool:
    pull, review = await tx.lock(ReviewedPull, found.pull_id), await tx.lock(PullReview, found.id)
    if pull is None or review is None or not review.state.can_stop:
        return False
    await queue.end(desk, tx, pull, review, ReviewState.CANCELLED)
    return True


async def _cancel_turn(desk: Desk, tx: Tx, found: Turn) -> bool:
    locked = await opencode.lock_turn(tx, found.id)
    if locked is None or locked[1].ended_at:
        return False
    await cancel_turn(desk, tx, *locked)
    return True
