"""The workflow of one approval.

It sleeps until a tap nudges it or the card expires. Once approved, it has the action carried out, and looks
again for a while if the outside service was busy or its reply was lost.
"""

from functools import partial

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.approvals.steps import ApprovalActivities
from models.jobs import JobKind
from models.payloads import Ref
from workflows.base import Nudgeable, step

_ATTEMPTS = 7


@workflow.defn(name=JobKind.APPROVAL)
class ApprovalWorkflow(Nudgeable):
    @workflow.run
    async def run(self, ref: Ref) -> None:
        await self.run_until_idle(ref, partial(self._advance, ref), "Wait for approval", patch=None)

    async def _advance(self, ref: Ref) -> float | None:
        try:
            return await step(
                ApprovalActivities.advance_approval, ref, "Act on the decision, if any", attempts=_ATTEMPTS
            )
        except ActivityError:
            await step(ApprovalActivities.give_up_approval, ref, "Report the failure")
            return 5  # it may not have been decided yet
