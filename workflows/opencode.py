"""OpenCode's three workflows: a turn, a card and a host command.

Each repeats one step. The step says how long to wait first, and which host's task queue it needs.
A nudge ends a wait: a turn ahead has ended, a button was tapped, or the user cancelled.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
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


@dataclass(frozen=True)
class _HostStep:
    advance: Callable[[Any, Ref], Awaitable[StepSchedule | None]]
    give_up: Callable[[Any, Ref], Awaitable[None]]
    summary: str
    waiting: str


_TURN = _HostStep(
    Steps.advance_opencode_turn, Steps.give_up_opencode_turn, "Run the turn", "Wait for the turn ahead"
)
_CARD = _HostStep(
    Steps.advance_opencode_card, Steps.give_up_opencode_card, "Act on the decision, if any", "Wait for a tap"
)
_COMMAND = _HostStep(
    Steps.run_opencode_errand, Steps.give_up_opencode_errand, "Run the command", "Wait for the command ahead"
)


class _HostWorkflow(Nudgeable):
    async def _run_on_host(self, ref: Ref, work: _HostStep) -> None:
        queue = None
        try:
            while schedule := await step(
                work.advance, ref, work.summary, attempts=_ATTEMPTS, timeout=_LONGEST_STEP, task_queue=queue
            ):
                queue = schedule.task_queue
                if schedule.pause:
                    await self.nap(schedule.pause, work.waiting)
                renew_if_long(ref)
        except ActivityError:
            await step(work.give_up, ref, "Report the failure")


@workflow.defn(name=JobKind.OPENCODE_TURN)
class TurnWorkflow(_HostWorkflow):
    """Waits for the burst window and for the turn ahead, sends the prompt once, and delivers the outcome."""

    @workflow.run
    async def run(self, ref: Ref) -> None:
        await self.run_until_idle(ref, partial(self._run_and_deliver, ref))

    async def _run_and_deliver(self, ref: Ref) -> None:
        await self._run_on_host(ref, _TURN)
        await deliver(ref)
        await step(Steps.sum_up_opencode_turn, ref, "Summarize the turn")
        await deliver(ref)


@workflow.defn(name=JobKind.OPENCODE_CARD)
class CardWorkflow(_HostWorkflow):
    """Reminds once of a permission request or a question, and takes the decision to OpenCode."""

    @workflow.run
    async def run(self, ref: Ref) -> None:
        await self.run_until_idle(ref, partial(self._run_on_host, ref, _CARD))


@workflow.defn(name=JobKind.OPENCODE_ERRAND)
class HostCommandWorkflow(_HostWorkflow):
    """Carries out a command that needs a host's folders or processes."""

    @workflow.run
    async def run(self, ref: Ref) -> None:
        await self.run_until_idle(ref, partial(self._run_on_host, ref, _COMMAND))
