"""One request to the assistant.

It waits for its turn in its thread, and reads the question's pieces if it has any. Then it alternates between
the model and its tools until the run has ended in an answer, a notice or a Stop. A plain answer takes two
activities: think and deliver. The run's deadline and Stop are enforced inside the activities, where they can
cut a stream.
"""

from temporalio import workflow
from temporalio.exceptions import FailureError

from activities.chat.steps import ChatActivities
from models.jobs import JobKind
from models.payloads import NextStep, Ref
from workflows.base import Nudgeable, deliver, local_step, renew_if_long

_ATTEMPTS = 7
_UNNUDGED_SECONDS = 30  # the request ahead nudges this one when it ends; the timer is the fallback


@workflow.defn(name=JobKind.CHAT)
class ChatWorkflow(Nudgeable):
    @workflow.run
    async def run(self, ref: Ref) -> None:
        try:
            await self._work(ref)
        except FailureError:
            await local_step(ChatActivities.give_up, ref)
        await deliver(ref)

    async def _work(self, ref: Ref) -> None:
        while (
            next_step := await local_step(ChatActivities.think, ref, attempts=_ATTEMPTS)
        ) is not NextStep.DELIVER:
            if next_step is NextStep.WAIT:
                await self.nap(_UNNUDGED_SECONDS)
            elif next_step is NextStep.READ_PIECES:
                await local_step(ChatActivities.read_pieces, ref, attempts=_ATTEMPTS)
            else:
                await local_step(ChatActivities.use_tools, ref, attempts=_ATTEMPTS)
            renew_if_long(ref)
