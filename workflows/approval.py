"""One approval.

It sleeps until a tap nudges it or the card expires. Once approved, it has the action carried out, and looks
again for a while if the outside service was busy or its reply was lost.
"""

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
        # Check again can reopen the approval between its last step and the workflow's end.
        while (pause := await self._advance(ref)) is not None or self.nudged:
            await self.nap(pause or 0)

    async def _advance(self, ref: Ref) -> float | None:
        try:
            return await step(ApprovalActivities.advance_approval, ref, attempts=_ATTEMPTS)
        except ActivityError:
            await step(ApprovalActivities.give_up_approval, ref)
            return 5  # it may not have been decided yet
