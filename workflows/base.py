"""What every workflow shares: running a step, waiting, delivering, and the loop that runs until idle.

Each step and timer has a summary, which Temporal's web UI shows. A summary is a constant, never user text.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy, SearchAttributeKey
from temporalio.exceptions import FailureError

from activities.delivery.sender import DeliveryActivities
from activities.jobs.steps import JobActivities
from models.jobs import DONE, LONGEST_LOCAL_RETRY, LONGEST_SILENCE, NUDGE_SIGNAL, OUTCOME_ATTRIBUTE
from models.payloads import JobRef, Ref

A = TypeVar("A")
T = TypeVar("T")
# Does the next piece of work. Returns the seconds to wait before the one after, or None if there is none.
Advance = Callable[[], Awaitable[float | None]]

FOR_EVER = 0
_LONGEST_STEP = timedelta(hours=1)
_OUTCOME = SearchAttributeKey.for_keyword(OUTCOME_ATTRIBUTE)
_RETRY_WAIT = "Wait to try again"


async def step(
    activity: Callable[[Any, A], Awaitable[T]],
    argument: A,
    summary: str | None = None,
    *,
    attempts: int = FOR_EVER,
    timeout: timedelta = _LONGEST_STEP,
    task_queue: str | None = None,
    start_within: timedelta | None = None,  # for a host's queue, whose worker may never return
) -> T:
    """Runs an activity. Repeating one is safe, because its effects go through the ledger."""
    _show(summary)
    return await workflow.execute_activity_method(
        activity,
        argument,
        summary=summary,
        task_queue=task_queue,
        schedule_to_start_timeout=start_within,
        start_to_close_timeout=timeout,
        heartbeat_timeout=LONGEST_SILENCE,
        retry_policy=_retries(attempts),
    )


async def local_step(
    activity: Callable[[Any, A], Awaitable[T]],
    argument: A,
    summary: str | None = None,
    *,
    attempts: int = FOR_EVER,
) -> T:
    """A step for the paths that people wait on. The workflow's own worker runs it without asking Temporal.

    Temporal hears of it afterwards, so after a crash even a finished one may run again.
    Once out of attempts, it raises a `FailureError` that is no `ActivityError`.
    """
    if not workflow.patched("local-steps"):
        return await step(activity, argument, summary, attempts=attempts)
    _show(summary)
    return await workflow.execute_local_activity_method(
        activity,
        argument,
        summary=summary,
        start_to_close_timeout=_LONGEST_STEP,
        retry_policy=_retries(attempts),
        local_retry_threshold=LONGEST_LOCAL_RETRY,
    )


def _retries(attempts: int) -> RetryPolicy:
    return RetryPolicy(
        initial_interval=timedelta(seconds=0.5),
        maximum_interval=timedelta(seconds=15),
        maximum_attempts=attempts,
    )


def _show(summary: str | None) -> None:
    workflow.set_current_details(f"Current step: {summary}" if summary else "")


def renew_if_long(ref: Ref) -> None:
    """Continues as new. A workflow keeps no state of its own, so it can do that at the top of any loop."""
    if workflow.info().is_continue_as_new_suggested():
        workflow.continue_as_new(ref)


async def deliver(ref: Ref) -> None:
    """Sends this delivery, or all that were posted about this subject, waiting as long as Telegram asks."""
    while (pause := await local_step(DeliveryActivities.deliver, ref, "Send to Telegram")) is not None:
        _show(summary := "Wait for Telegram")
        await workflow.sleep(max(pause, 0.01), summary=summary)
        renew_if_long(ref)


class Nudgeable:
    """The base of every workflow. A nudge means "read PostgreSQL again", so a repeated one is harmless."""

    def __init__(self) -> None:
        self.nudged = False
        self.nudges = 0

    @workflow.signal(name=NUDGE_SIGNAL)
    def nudge(self) -> None:
        self.nudged = True
        self.nudges += 1

    async def nap(self, seconds: float, summary: str = _RETRY_WAIT) -> None:
        """Sleeps, but returns early if a nudge has come since the last nap."""
        await self.sleep_until(lambda: self.nudged, seconds, summary)
        self.nudged = False

    async def sleep_until(self, condition: Callable[[], bool], seconds: float, summary: str) -> None:
        _show(summary)
        with contextlib.suppress(asyncio.TimeoutError):
            await workflow.wait_condition(condition, timeout=max(seconds, 0.01), timeout_summary=summary)

    async def repeat(self, ref: Ref, advance: Advance, waiting: str = _RETRY_WAIT) -> None:
        """Calls `advance` until it returns None, and naps in between."""
        while (pause := await advance()) is not None:
            await self.nap(pause, waiting)
            renew_if_long(ref)

    async def run_until_idle(
        self, ref: Ref, advance: Advance, waiting: str = _RETRY_WAIT, *, patch: str | None = "run-until-idle"
    ) -> None:
        """A workflow's whole life: it repeats `advance`, and ends only when no nudge is left unread.

        `Jobs` relies on that: a signal that Temporal accepted is never sent again. `patch` guards the
        histories from before a workflow read its last nudge, and is None for one that always did.

        Cancel in Temporal interrupts no step. It cancels the work in PostgreSQL, as the panel would, and
        the workflow then ends as it does after any other cancellation.
        """
        until_idle = partial(self._until_idle, ref, partial(self.repeat, ref, advance, waiting), patch)
        work = asyncio.create_task(until_idle())
        try:
            await asyncio.shield(work)
        except asyncio.CancelledError:
            cancelled = await step(JobActivities.cancel_job, _job(ref), "Cancel the work")
            self.nudge()
            await (until_idle() if work.done() else work)
            if cancelled:
                raise

    async def outcome(self, ref: Ref) -> str:
        """How the work ended, for the search attribute."""
        with contextlib.suppress(FailureError):
            return await local_step(JobActivities.read_job_outcome, _job(ref), "Read the outcome", attempts=3)
        return DONE

    async def _until_idle(self, ref: Ref, work: Advance, patch: str | None) -> None:
        while True:
            await work()
            # Only a workflow that was started with the attribute: its namespace is known to have it.
            if workflow.info().typed_search_attributes.get(_OUTCOME):
                workflow.upsert_search_attributes([_OUTCOME.value_set(await self.outcome(ref))])
            if not (self.nudged and (patch is None or workflow.patched(patch))):
                return _show(None)
            await self.nap(0, "Look again")
            renew_if_long(ref)


def _job(ref: Ref) -> JobRef:
    return JobRef(id=ref.id, workflow=workflow.info().workflow_type)
