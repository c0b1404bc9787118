"""The workflow of one occurrence: a due automation, a burst of a subscription's events, or a /recap.

It has its message prepared, unless it is late or blocked, waiting for a burst to end or a prompt's run to
answer. Then it delivers the message and records whether it arrived, which is where the next recap begins.
"""

from functools import partial

from temporalio import workflow
from temporalio.exceptions import FailureError

from activities.automations.steps import OccurrenceActivities as Steps
from models.jobs import JobKind
from models.payloads import Ref
from workflows.base import Nudgeable, local_step

_ATTEMPTS = 7


@workflow.defn(name=JobKind.OCCURRENCE)
class OccurrenceWorkflow(Nudgeable):
    @workflow.run
    async def run(self, ref: Ref) -> None:
        await self.run_until_idle(ref, partial(self._prepare_and_send, ref))

    async def _prepare_and_send(self, ref: Ref) -> None:
        prepare = partial(
            local_step, Steps.prepare_occurrence, ref, "Prepare the message", attempts=_ATTEMPTS
        )
        try:
            await self.repeat(ref, prepare, "Wait for the message's content")
        except FailureError:
            await local_step(Steps.give_up_occurrence, ref, "Report the failure")
        send = partial(local_step, Steps.deliver_occurrence, ref, "Send to Telegram")
        await self.repeat(ref, send, "Wait for Telegram")
