"""The workflow that sends a message which no other workflow sends: a card, a notice or a command's reply."""

from functools import partial

from temporalio import workflow

from models.jobs import JobKind
from models.payloads import Ref
from workflows.base import Nudgeable, deliver


@workflow.defn(name=JobKind.DELIVERY)
class DeliveryWorkflow(Nudgeable):
    @workflow.run
    async def run(self, ref: Ref) -> None:
        await self.run_until_idle(ref, partial(deliver, ref))
