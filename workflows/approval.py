"""One approval.

It sleeps until a tap nudges it or the card expires. Once approved, it has the action carried out, and looks
again for a while if the outside service was busy or its reply was lost.
"""

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.approvals.steps import ApprovalActivities
from models.payloads import Ref
from workflows.base import Nudgeable, step

_ATTEMPTS = 7


@workflow.defn(name="approval")
class ApprovalWorkflow(Nudgeable):
    @workflow.run
    async def run(self, ref: Ref) -> None:
        while (pause := await self._advance(ref)) is not None:
            await self.nap(pause)

    async def _advance(self, ref: Ref) -> float | None:
        try:
            return await step(ApprovalActivities.advance_approval, ref, attempts=_ATTEMPTS)
        except ActivityError:
            await step(ApprovalActivities.give_up_approval, ref)
            return 5  # it may not have been decided yet
