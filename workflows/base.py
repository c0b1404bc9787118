"""What every workflow shares: how it takes a step, how it waits, and how it delivers what it posted."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any, TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy

from activities.delivery.sender import DeliveryActivities
from models.jobs import LONGEST_LOCAL_RETRY, LONGEST_SILENCE, NUDGE_SIGNAL
from models.payloads import Ref

A = TypeVar("A")
T = TypeVar("T")

FOR_EVER = 0
_LONGEST_STEP = timedelta(hours=1)


async def step(
    activity: Callable[[Any, A], Awaitable[T]],
    argument: A,
    *,
    attempts: int = FOR_EVER,
    timeout: timedelta = _LONGEST_STEP,
    task_queue: str | None = None,
    start_within: timedelta | None = None,  # for a host's queue, whose worker may never return
) -> T:
    """Runs an activity. Repeating one is safe, because its effects go through the ledger."""
    return await workflow.execute_activity_method(
        activity,
        argument,
        task_queue=task_queue,
        schedule_to_start_timeout=start_within,
        start_to_close_timeout=timeout,
        heartbeat_timeout=LONGEST_SILENCE,
        retry_policy=_retries(attempts),
    )


async def local_step(
    activity: Callable[[Any, A], Awaitable[T]], argument: A, *, attempts: int = FOR_EVER
) -> T:
    """A step for the paths that people wait on. The workflow's own worker runs it without asking Temporal.

    Temporal hears of it afterwards, so after a crash even a finished one may run again.
    Once out of attempts, it raises a `FailureError` that is no `ActivityError`.
    """
    if not workflow.patched("local-steps"):
        return await step(activity, argument, attempts=attempts)
    return await workflow.execute_local_activity_method(
        activity,
        argument,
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


def renew_if_long(ref: Ref) -> None:
    """A workflow keeps nothing of its own, so it can start afresh at the top of any loop."""
    if workflow.info().is_continue_as_new_suggested():
        workflow.continue_as_new(ref)


async def deliver(ref: Ref) -> None:
    """Sends this delivery, or all that were posted about this subject, waiting as long as Telegram asks."""
    while (pause := await local_step(DeliveryActivities.deliver, ref)) is not None:
        await workflow.sleep(max(pause, 0.01))
        renew_if_long(ref)


class Nudgeable:
    """A nudge says only "look at PostgreSQL again", so hearing one twice is harmless."""

    def __init__(self) -> None:
        self.nudged = False

    @workflow.signal(name=NUDGE_SIGNAL)
    def nudge(self) -> None:
        self.nudged = True

    async def nap(self, seconds: float) -> None:
        """Returns early if a nudge has come since the last nap."""
        with contextlib.suppress(asyncio.TimeoutError):
            await workflow.wait_condition(lambda: self.nudged, timeout=max(seconds, 0.01))
        self.nudged = False
