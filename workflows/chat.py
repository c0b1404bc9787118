"""The workflow of one request to the assistant.

It waits for its turn in its thread, and reads the question's pieces if it has any. Then it alternates between
the model and its tools until the run has ended in an answer, a notice or a Stop. A plain answer takes two
activities: think and deliver. The run's deadline and Stop are enforced inside the activities, where they can
cut a stream.
"""

from functools import partial

from temporalio import workflow
from temporalio.exceptions import FailureError

from activities.chat.steps import ChatActivities
from models.chat.runs import RunState
from models.jobs import JobKind
from models.payloads import NextStep, Ref
from workflows.base import Nudgeable, deliver, local_step, renew_if_long

_ATTEMPTS = 7
_UNNUDGED_SECONDS = 30  # the request ahead nudges this one when it ends; the timer is the fallback


@workflow.defn(name=JobKind.CHAT)
class ChatWorkflow(Nudgeable):
    _answered = False

    @workflow.run
    async def run(self, ref: Ref) -> None:
        await self.run_until_idle(ref, partial(self._answer, ref))

    async def outcome(self, ref: Ref) -> str:
        """How the run ended. A plain answer needs no further query, unless a Stop may have withdrawn it."""
        return RunState.ANSWERED if self._answered and not self.nudged else await super().outcome(ref)

    async def _answer(self, ref: Ref) -> None:
        try:
            self._answered = await self._think(ref) is NextStep.DELIVER_ANSWER
        except FailureError:
            await local_step(ChatActivities.give_up, ref, "Report the failure")
        await deliver(ref)

    async def _think(self, ref: Ref) -> NextStep:
        while True:
            match await local_step(ChatActivities.think, ref, "Call the model", attempts=_ATTEMPTS):
                case NextStep.WAIT:
                    await self.nap(_UNNUDGED_SECONDS, "Wait for the request ahead")
                case NextStep.READ_PIECES:
                    await local_step(
                        ChatActivities.read_pieces, ref, "Read what was sent", attempts=_ATTEMPTS
                    )
                case NextStep.USE_TOOLS:
                    await local_step(ChatActivities.use_tools, ref, "Run the tools", attempts=_ATTEMPTS)
                case last:
                    return last
            renew_if_long(ref)
