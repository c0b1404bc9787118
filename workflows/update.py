"""One update whose handler calls an outside service, and so must not hold up the updates behind it."""

from temporalio import workflow

from activities.intake.inbox import InboxActivities
from models.jobs import JobKind
from models.payloads import Ref
from workflows.base import Nudgeable, local_step


@workflow.defn(name=JobKind.UPDATE)
class UpdateWorkflow(Nudgeable):
    @workflow.run
    async def run(self, ref: Ref) -> None:
        await local_step(InboxActivities.handle_update, ref)
