"""One time that an automation is due, one burst of a subscription's events, or one /recap.

It has its message prepared, unless it is late or blocked, waiting for a burst to end or a prompt's run to
answer. Then it delivers the message and records whether it arrived, which is where the next recap begins.
"""

from temporalio import workflow
from temporalio.exceptions import FailureError

from activities.automations.steps import OccurrenceActivities
from models.jobs import JobKind
from models.payloads import Ref
from workflows.base import Nudgeable, local_step, renew_if_long

_ATTEMPTS = 7


@workflow.defn(name=JobKind.OCCURRENCE)
class OccurrenceWorkflow(Nudgeable):
    @workflow.run
    async def run(self, ref: Ref) -> None:
        try:
            await self._prepare(ref)
        except FailureError:
            await local_step(OccurrenceActivities.give_up_occurrence, ref)
        while (pause := await local_step(OccurrenceActivities.deliver_occurrence, ref)) is not None:
            await self.nap(pause)
            renew_if_long(ref)

    async def _prepare(self, ref: Ref) -> None:
        while (
            pause := await local_step(OccurrenceActivities.prepare_occurrence, ref, attempts=_ATTEMPTS)
        ) is not None:
            await self.nap(pause)
            renew_if_long(ref)
