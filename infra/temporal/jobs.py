"""Jobs: a workflow that was committed is started, signalled and run to its end, whatever crashes.

Starting and nudging write a row in the caller's transaction and call Temporal after the commit. The sweep
repeats whichever call was lost, and restarts a workflow that failed or that Temporal forgot. That is safe
because a workflow keeps no state of its own: it reads its state from PostgreSQL. One that keeps failing is
parked.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from enum import Enum, auto
from uuid import UUID

from temporalio.client import Client, WorkflowExecutionDescription, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from infra.db import jobs
from infra.db.database import Database, Tx
from infra.logs import log
from infra.temporal.client import OUTCOME
from infra.temporal.launcher import RPC_TIMEOUT, Launcher
from models.jobs import PENDING, Job, Queue, workflow_id
from models.rows import now

OnParked = Callable[[Tx, Job], Awaitable[object]]

_FIRST_CHECK = timedelta(seconds=5)
_NEXT_CHECK = timedelta(seconds=30)
_BATCH = 25
_MOST_FAILURES = 5
_HEALTHY_RUN = timedelta(minutes=10)  # a failure after this long starts the count anew


class _Finding(Enum):
    RUNNING = auto()
    RESTARTED = auto()
    PARKED = auto()
    FINISHED = auto()


class Jobs:
    def __init__(self, db: Database, client: Client, queue_prefix: str, base_url: str | None = None) -> None:
        """With the installation's `base_url`, each workflow links to its page in the panel."""
        self._db = db
        self.client = client
        self._queue_prefix = queue_prefix
        self._launcher = Launcher(client, self.task_queue, base_url)

    def task_queue(self, name: str) -> str:
        return f"{self._queue_prefix}-{name}"

    async def start(
        self,
        tx: Tx,
        workflow: str,
        subject_id: UUID,
        workspace_id: UUID | None,
        *,
        queue: Queue = Queue.CHAT,
        at: datetime | None = None,
        work_kind: str | None = None,
    ) -> None:
        """Runs the workflow about this row, now or `at` a later time. If it is running it is nudged instead.

        `work_kind` tells apart, in Temporal's web UI, the kinds of work that share one workflow.
        """
        new = Job(
            id=workflow_id(workflow, subject_id),
            workflow=workflow,
            work_kind=work_kind,
            subject_id=subject_id,
            workspace_id=workspace_id,
            queue=queue,
            check_at=at or now() + _FIRST_CHECK,
        )
        while not (job := await tx.insert_new(new) or await jobs.nudge(tx, new.id, by=new.check_at)):
            pass  # the sweep removed its row between the two statements
        if at is None:
            tx.after_commit(lambda: self._send(job, self._launcher.start_or_nudge))

    async def nudge(self, tx: Tx, workflow: str, subject_id: UUID) -> None:
        """Tells a waiting workflow to read PostgreSQL again."""
        if job := await jobs.nudge(tx, workflow_id(workflow, subject_id), by=now() + _FIRST_CHECK):
            tx.after_commit(lambda: self._send_nudge(job))

    async def sweep(self, on_parked: OnParked | None = None) -> None:
        """`on_parked` runs in the transaction that parks a job."""
        while due := await self._claim():
            began = time.monotonic()
            findings = await asyncio.gather(*map(self._check, due), return_exceptions=True)
            found = list(zip(due, findings, strict=True))
            errors = [finding for finding in findings if isinstance(finding, BaseException)]
            async with self._db.transaction() as tx:
                await jobs.remove(tx, [job for job, finding in found if finding is _Finding.FINISHED])
                await jobs.postpone(tx, [job for job, each in found if each not in errors], _NEXT_CHECK)
            for job, finding in found:
                if finding in (_Finding.RESTARTED, _Finding.PARKED):
                    await self._record_failure(job, on_parked)
            if errors:
                raise errors[0]
            if len(due) == _BATCH:  # a backlog takes at most half of the process, and questions get the rest
                await asyncio.sleep(min(time.monotonic() - began, 1))

    async def _send(self, job: Job, call: Callable[[Job], Awaitable[None]]) -> None:
        """Starts or signals the workflow, and marks its nudges as sent: an accepted signal is always read."""
        await call(job)
        if job.has_unsent_nudge:
            async with self._db.transaction() as tx:
                await jobs.mark_sent(tx, job)

    async def _send_nudge(self, job: Job) -> None:
        with contextlib.suppress(RPCError):  # the nudge is on the job's row, so the sweep repeats it
            await self._send(job, self._launcher.nudge)

    async def _claim(self) -> list[Job]:
        async with self._db.transaction() as tx:
            return await jobs.claim_due(tx, again_in=_FIRST_CHECK, limit=_BATCH)

    async def _check(self, job: Job) -> _Finding:
        run = await self._describe(job.id)
        if run and run.close_time and not _has_finished(run):
            return await self._restart(job, lasted=run.close_time - run.start_time)
        if run is None or job.has_unsent_nudge:
            await self._launcher.start_or_nudge(job)
            return _Finding.RUNNING
        return _Finding.FINISHED if run.close_time else _Finding.RUNNING

    async def _restart(self, job: Job, lasted: timedelta) -> _Finding:
        job.failures = 1 if lasted > _HEALTHY_RUN else job.failures + 1
        if job.failures >= _MOST_FAILURES and not job.has_unsent_nudge:
            log.error("workflow_parked", workflow_id=job.id)
            job.parked_at = now()
            return _Finding.PARKED
        log.error("workflow_restarted", workflow_id=job.id)
        await self._launcher.start_or_nudge(job)
        return _Finding.RESTARTED

    async def _record_failure(self, job: Job, on_parked: OnParked | None) -> None:
        async with self._db.transaction() as tx:
            if job.parked_at and on_parked:  # first, since it locks rows that are always locked before a job
                await on_parked(tx, job)
            await jobs.record_failures(tx, job)

    async def _describe(self, job_id: str) -> WorkflowExecutionDescription | None:
        try:
            return await self.client.get_workflow_handle(job_id).describe(rpc_timeout=RPC_TIMEOUT)
        except RPCError as error:
            if error.status is RPCStatusCode.NOT_FOUND:
                return None
            raise


def _has_finished(run: WorkflowExecutionDescription) -> bool:
    """Whether the workflow has finished. A cancelled one counts only if it recorded its outcome."""
    if run.status is WorkflowExecutionStatus.CANCELED:
        return run.typed_search_attributes.get(OUTCOME, PENDING) != PENDING
    return run.status is WorkflowExecutionStatus.COMPLETED
