"""The workflow of one update whose handler calls an outside service, and so must not hold up the others."""

from functools import partial

from temporalio import workflow

from activities.intake.inbox import InboxActivities
from models.jobs import JobKind
from models.payloads import Ref
from workflows.base import Nudgeable, local_step


@workflow.defn(name=JobKind.UPDATE)
class UpdateWorkflow(Nudgeable):
    @workflow.run
    async def run(self, ref: Ref) -> None:
        handle = partial(local_step, InboxActivities.handle_update, ref, "Handle the command or tap")
        await self.run_until_idle(ref, handle)
