"""OpenCode's three workflows: a turn, a card and an errand.

Each takes one step again and again. The step says how long to wait first, and which machine's task queue it
needs. A nudge ends a wait: a turn ahead has ended, a button was tapped, or the user cancelled.
"""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.opencode.steps import OpenCodeActivities as Steps
from models.jobs import JobKind
from models.opencode.tables import StepSchedule
from models.payloads import Ref
from workflows.base import Nudgeable, deliver, renew_if_long, step

_ATTEMPTS = 10
_LONGEST_STEP = timedelta(days=30)  # a turn can wait that long for a permission


class _OnItsMachine(Nudgeable):
    async def see_through(
        self,
        ref: Ref,
        advance: Callable[[Any, Ref], Awaitable[StepSchedule | None]],
        give_up: Callable[[Any, Ref], Awaitable[None]],
    ) -> None:
        queue = None
        try:
            while onward := await step(
                advance, ref, attempts=_ATTEMPTS, timeout=_LONGEST_STEP, task_queue=queue
            ):
                queue = onward.task_queue
                if onward.pause:
                    await self.nap(onward.pause)
                renew_if_long(ref)
        except ActivityError:
            await step(give_up, ref)


@workflow.defn(name=JobKind.OPENCODE_TURN)
class TurnWorkflow(_OnItsMachine):
    """Waits for the burst window and for the turn ahead, sends the prompt once, and delivers the ending."""

    @workflow.run
    async def run(self, ref: Ref) -> None:
        await self.see_through(ref, Steps.advance_opencode_turn, Steps.give_up_opencode_turn)
        await deliver(ref)
        await step(Steps.sum_up_opencode_turn, ref)
        await deliver(ref)


@workflow.defn(name=JobKind.OPENCODE_CARD)
class CardWorkflow(_OnItsMachine):
    """Reminds once of a permission request or a question, and takes the decision to OpenCode."""

    @workflow.run
    async def run(self, ref: Ref) -> None:
        await self.see_through(ref, Steps.advance_opencode_card, Steps.give_up_opencode_card)


@workflow.defn(name=JobKind.OPENCODE_ERRAND)
class HostCommandWorkflow(_OnItsMachine):
    """Carries out a command that needs a machine's folders or processes."""

    @workflow.run
    async def run(self, ref: Ref) -> None:
        await self.see_through(ref, Steps.run_opencode_errand, Steps.give_up_opencode_errand)
