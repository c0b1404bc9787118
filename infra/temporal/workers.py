"""Workers whose activities heartbeat by themselves, and that finish their work before they stop."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from datetime import timedelta
from importlib.metadata import version
from typing import Any, NoReturn

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import (
    ActivityInboundInterceptor,
    ExecuteActivityInput,
    Interceptor,
    PollerBehaviorAutoscaling,
    UnsandboxedWorkflowRunner,
    Worker,
)

from infra.interruptions import unless
from infra.logs import log
from models.jobs import LONGEST_LOCAL_RETRY

_AT_ONCE = 1000
_HEARTBEAT_SECONDS = 3
_LULL_SECONDS = 0.4  # longer than the gap between two activities of one request


class _ActivityTracker(Interceptor):
    def __init__(self) -> None:
        self.running = 0
        self.last_ended = 0.0

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Heartbeating(next, self)

    async def wait_for_lull(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.running or time.monotonic() < self.last_ended + _LULL_SECONDS:  # noqa: ASYNC110
                    await asyncio.sleep(0.05)


class _Heartbeating(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, pulse: _ActivityTracker) -> None:
        super().__init__(next)
        self._pulse = pulse

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        self._pulse.running += 1
        try:
            work = super().execute_activity(input)
            return await (
                unless(_hand_over_at_shutdown(), work) if activity.info().is_local else _with_heartbeats(work)
            )
        except _HandedOver:
            raise
        except Exception as error:
            info = activity.info()
            log.error(
                "activity_failed", activity=info.activity_type, workflow_id=info.workflow_id, error=error
            )
            raise
        finally:
            self._pulse.running -= 1
            self._pulse.last_ended = time.monotonic()


class _HandedOver(ApplicationError):
    def __init__(self) -> None:
        delay = LONGEST_LOCAL_RETRY + timedelta(milliseconds=100)
        super().__init__("shutdown", next_retry_delay=delay, category=ApplicationErrorCategory.BENIGN)


async def _hand_over_at_shutdown() -> NoReturn:
    """Raises at shutdown, so that another worker retries the local activity. The SDK would wait for it."""
    await activity.wait_for_worker_shutdown()
    raise _HandedOver


async def _with_heartbeats(work: Awaitable[object]) -> object:
    beating = asyncio.create_task(_beat())
    try:
        return await work
    finally:
        beating.cancel()


async def _beat() -> NoReturn:
    while True:
        await asyncio.sleep(_HEARTBEAT_SECONDS)
        activity.heartbeat()


@contextlib.asynccontextmanager
async def run_worker(
    client: Client,
    task_queue: str,
    workflows: Sequence[type],
    activities: Sequence[Callable[..., Any]],
    *,
    drain_seconds: float,
) -> AsyncIterator[None]:
    pulse = _ActivityTracker()
    async with Worker(
        client,
        task_queue=task_queue,
        workflows=workflows,
        activities=activities,
        interceptors=[pulse],
        build_id=version("repodesk"),  # the default, a hash of every loaded module, takes half a second
        # The sandbox costs each workflow milliseconds. The tests replay histories inside it instead.
        workflow_runner=UnsandboxedWorkflowRunner(),
        # By default a bug in a workflow is retried in silence. A failed one is logged and restarted.
        workflow_failure_exception_types=[Exception],
        max_concurrent_activities=_AT_ONCE,
        max_concurrent_local_activities=_AT_ONCE,
        max_concurrent_workflow_tasks=_AT_ONCE,  # each stays open while its local activity runs
        max_cached_workflows=2 * _AT_ONCE,
        # Each poll that a frozen worker leaves open swallows a task until it times out, so keep few open.
        activity_task_poller_behavior=PollerBehaviorAutoscaling(minimum=1, initial=1, maximum=8),
        workflow_task_poller_behavior=PollerBehaviorAutoscaling(minimum=2, initial=2, maximum=8),
        max_heartbeat_throttle_interval=timedelta(seconds=1),
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
    ):
        try:
            yield
        finally:
            await pulse.wait_for_lull(drain_seconds)
