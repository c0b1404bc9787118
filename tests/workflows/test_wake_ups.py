"""The workflows' own logic, on stub activities."""

import asyncio
import uuid

import pytest
from temporalio import activity
from temporalio.client import WorkflowExecutionStatus, WorkflowFailureError

from models.coding.tables import Stage, TaskStatus
from models.jobs import NUDGE_SIGNAL, JobKind
from models.opencode.tables import StepSchedule
from models.payloads import NextStep
from models.review.tables import Due, Work
from tests.install import eventually
from tests.recorded import step_in

A_DAY = 86_400


class Stub:
    """An activity that returns its results in turn, and then the last one again. It waits while `held`."""

    def __init__(self, name, *results, held=False):
        self.calls, self.released = 0, asyncio.Event()
        if not held:
            self.released.set()

        @activity.defn(name=name)
        async def run(_):
            self.calls += 1
            result = results[min(self.calls, len(results)) - 1] if results else None
            await self.released.wait()
            return result

        self.activity = run


# Each workflow's last step, its result when there is nothing left to do, and the other steps on the way.
LAST_STEPS = {
    JobKind.APPROVAL: ("advance_approval", None, {}),
    JobKind.CHAT: ("deliver", None, {"think": NextStep.DELIVER}),
    JobKind.DELIVERY: ("deliver", None, {}),
    JobKind.GITHUB_REPOSITORY: ("hear_github_news", None, {}),
    JobKind.GITHUB_SIGN_IN: ("advance_github_sign_in", None, {}),
    JobKind.GITHUB_SYNC: ("sync_github_identity", None, {}),
    JobKind.MEMORY: ("extract_memories", None, {}),
    JobKind.OCCURRENCE: ("deliver_occurrence", None, {"prepare_occurrence": None}),
    JobKind.OPENCODE_CARD: ("advance_opencode_card", None, {}),
    JobKind.OPENCODE_ERRAND: ("run_opencode_errand", None, {}),
    JobKind.OPENCODE_TURN: ("sum_up_opencode_turn", None, {"advance_opencode_turn": None, "deliver": None}),
    JobKind.REVIEW: ("look_at_pull", [], {}),
    JobKind.UPDATE: ("handle_update", None, {}),
}


def test_every_workflow_that_can_be_revived_is_covered():
    assert set(JobKind) - set(LAST_STEPS) == {JobKind.PROBE, JobKind.TASK}


@pytest.mark.parametrize("kind", LAST_STEPS)
async def test_a_nudge_during_the_last_step_has_the_work_looked_at_once_more(start, kind):
    name, idle, others = LAST_STEPS[kind]
    last = Stub(name, idle, held=True)
    running = await start(kind, last, *(Stub(*other) for other in others.items()))
    await eventually(lambda: last.calls)

    await running.signal(NUDGE_SIGNAL)
    last.released.set()

    await running.result()
    steps = [step_in(event).removeprefix("local ") for event in (await running.fetch_history()).events]
    assert steps.count(name) == 2


async def test_a_nudge_that_ends_a_wait_costs_one_step_and_no_more(start):
    advance = Stub("advance_opencode_card", StepSchedule(pause=A_DAY), None)
    running = await start(JobKind.OPENCODE_CARD, advance)
    await eventually(lambda: advance.calls)

    await running.signal(NUDGE_SIGNAL)

    await running.result()
    assert advance.calls == 2


async def test_a_push_ends_a_reviews_back_off(start):
    due = [Due(work=Work.EXAMINE, id=uuid.uuid4(), host=None, pause=A_DAY)]
    look, examine = Stub("look_at_pull", due, []), Stub("examine_pull")
    running = await start(JobKind.REVIEW, look, examine)

    async def is_backing_off():
        return any(
            [
                event.HasField("timer_started_event_attributes")
                async for event in running.fetch_history_events()
            ]
        )

    await eventually(is_backing_off)
    assert not examine.calls

    await running.signal(NUDGE_SIGNAL)

    await asyncio.wait_for(running.result(), 60)
    assert examine.calls == 1


async def test_cancel_lets_a_task_clean_up_before_its_workflow_ends(start):
    statuses = TaskStatus(stage=Stage.PAUSED), TaskStatus(stage=Stage.CANCELLED)
    look, cancel = Stub("look_at_task", *statuses), Stub("cancel_job", True)
    running = await start(JobKind.TASK, look, cancel)
    await eventually(lambda: look.calls)

    await running.cancel()

    with pytest.raises(WorkflowFailureError):
        await running.result()
    assert (await running.describe()).status is WorkflowExecutionStatus.CANCELED
    assert (cancel.calls, look.calls) == (1, 2)


async def test_cancel_does_not_interrupt_work_that_is_past_cancelling(start):
    write, cancel = Stub("advance_approval", held=True), Stub("cancel_job", False)
    running = await start(JobKind.APPROVAL, write, cancel)
    await eventually(lambda: write.calls)

    await running.cancel()
    await eventually(lambda: cancel.calls)
    write.released.set()

    await running.result()
    events = (await running.fetch_history()).events
    assert not any(event.HasField("activity_task_cancel_requested_event_attributes") for event in events)
