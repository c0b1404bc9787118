"""The approval workflow's activities: wait for the decision, run the action and report the result."""

from datetime import timedelta

from temporalio import activity

from activities.access.check import check_access
from activities.approvals.action import Done, Failed, NotYet, Verdict
from activities.approvals.cards import CHECK_AGAIN, expire_if_late, move
from activities.feature import Activities
from infra.db import effects
from infra.db.database import Tx
from infra.temporal.shielding import shielded
from models.access import AccessCause, Denied
from models.approvals import Approval, ApprovalState
from models.failures import Problem
from models.payloads import Ref
from models.rows import now
from models.text.markdown import literal

_TRY_FOR = timedelta(minutes=10)
_LOOK_FOR = timedelta(seconds=10)  # for a write that may have happened
_OUR_FAULT = "I could not confirm that this was done, because of a fault on my side."
_CANNOT_CHECK = "It may have been done, but I cannot check that now. I will not do it again."


class ApprovalActivities(Activities):
    @activity.defn(name="advance_approval")
    @shielded
    async def advance_approval(self, ref: Ref) -> float | None:
        """Returns the seconds until it is worth looking again, or None once the approval is closed."""
        async with self.desk.db.transaction() as tx:
            approval = await tx.lock(Approval, ref.id)
            if approval is None:
                return None
            await expire_if_late(self.desk, tx, approval)
        if approval.state is ApprovalState.PENDING:
            return max((approval.expires_at - now()).total_seconds(), 0)
        if approval.state is not ApprovalState.APPROVED:
            return None
        verdict = await self._carry_out(approval)
        if isinstance(verdict, NotYet) and (pause := _pause_before_next_try(approval, verdict)):
            return pause
        await self._close(ref, verdict)
        return None

    @activity.defn(name="give_up_approval")
    async def give_up_approval(self, ref: Ref) -> None:
        await self._close(ref, NotYet(_OUR_FAULT, uncertain=True))

    async def _carry_out(self, approval: Approval) -> Verdict:
        action = self.desk.catalog.actions[approval.action]
        if not approval.is_intact:
            return Failed("The proposal changed after it was approved, so nothing was done.")
        try:
            async with self.desk.db.transaction() as tx:
                await _check_unless_acted(tx, approval)
            return await action.carry_out(
                self.desk, approval, action.payload.model_validate_json(approval.payload)
            )
        except (Denied, Problem) as obstacle:
            async with self.desk.db.transaction() as tx:
                acted = await effects.has_acted(tx, approval.id)
            return NotYet(_CANNOT_CHECK, uncertain=True) if acted else _failed(obstacle)

    async def _close(self, ref: Ref, verdict: Verdict) -> None:
        async with self.desk.db.transaction() as tx:
            approval = await tx.lock(Approval, ref.id)
            if approval is None or approval.state is not ApprovalState.APPROVED:
                return
            if isinstance(verdict, Done) and verdict.commit:
                verdict = await _commit(tx, approval, verdict)
            uncertain = isinstance(verdict, NotYet) and verdict.uncertain
            ending = ApprovalState.UNCERTAIN if uncertain else ApprovalState.FAILED
            state = ApprovalState.DONE if isinstance(verdict, Done) else ending
            await move(self.desk, tx, approval, state, details=verdict.details)
            if verdict.text:
                await self.desk.outbox.post(
                    tx,
                    f"approval:{approval.id}:verdict:{approval.checks}",
                    approval.actor,
                    verdict.text,
                    keyboard=((CHECK_AGAIN.button("Check again", approval.id),),) if uncertain else (),
                    subject_id=approval.id,
                )


async def _check_unless_acted(tx: Tx, approval: Approval) -> None:
    """Checks the requester's access, unless the action's call was already sent.

    After that a pause cannot undo it, and its outcome must still be reported.
    """
    if not await effects.has_acted(tx, approval.id):
        await check_access(tx, approval.actor)


async def _commit(tx: Tx, approval: Approval, done: Done) -> Verdict:
    try:
        async with tx.attempt():
            await _check_unless_acted(tx, approval)
            if done.commit:
                await done.commit(tx)
    except (Denied, Problem) as obstacle:
        return _failed(obstacle)
    return done


def _failed(obstacle: Denied | Problem) -> Failed:
    if isinstance(obstacle, Problem):
        return Failed(literal(str(obstacle)))
    why = "the workspace is paused" if obstacle.cause == AccessCause.PAUSED else "access was withdrawn"
    return Failed(f"I stopped, because {why}.")


def _pause_before_next_try(approval: Approval, verdict: NotYet) -> float | None:
    waited = now() - (approval.decided_at or approval.created_at)
    pause = verdict.retry_after or 1 + waited.total_seconds() / 2
    return (
        pause if waited + timedelta(seconds=pause) < (_LOOK_FOR if verdict.uncertain else _TRY_FOR) else None
    )
