"""Jobs: a workflow that was committed is started, signalled and run to its end, whatever crashes.

Starting and nudging write a row in the caller's transaction and call Temporal after the commit. The sweep
repeats whichever call was lost, and restarts a workflow that failed or that Temporal forgot. That is safe
because a workflow keeps nothing of its own: it reads where it stands from PostgreSQL.
"""

import asyncio
import contextlib
from datetime import datetime, timedelta
from uuid import UUID

from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.common import SearchAttributePair, TypedSearchAttributes, WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from infra.db import jobs
from infra.db.database import Database, Tx
from infra.logs import log
from infra.temporal.client import WORKSPACE
from models.jobs import LONGEST_SILENCE, NUDGE_SIGNAL, Job, Queue, workflow_id
from models.payloads import Ref
from models.rows import now

_FIRST_CHECK = timedelta(seconds=5)
_NEXT_CHECK = timedelta(seconds=30)
_RPC_TIMEOUT = timedelta(seconds=10)
_BATCH = 25
_RUNNING, _COMPLETED = WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.COMPLETED


class Jobs:
    def __init__(self, db: Database, client: Client, queue_prefix: str) -> None:
        self._db = db
        self.client = client
        self._queue_prefix = queue_prefix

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
    ) -> None:
        """Runs the workflow about this row, now or `at` a later time.

        If it is already running it is nudged instead, and should it end without hearing that, it runs again.
        """
        job = Job(
            id=workflow_id(workflow, subject_id),
            workflow=workflow,
            subject_id=subject_id,
            workspace_id=workspace_id,
            queue=queue,
            check_at=at or now() + _FIRST_CHECK,
        )
        while not await tx.insert_new(job):
            if await jobs.nudge(tx, job.id, by=job.check_at):
                break
        if at is None:
            tx.after_commit(lambda: self._launch(job))

    async def nudge(self, tx: Tx, workflow: str, subject_id: UUID) -> None:
        """Tells a waiting workflow to look at PostgreSQL again."""
        job_id = workflow_id(workflow, subject_id)
        if await jobs.nudge(tx, job_id, by=now() + _FIRST_CHECK):
            tx.after_commit(lambda: self._hasten(job_id))

    async def sweep(self) -> None:
        while due := await self._claim():
            finished = await asyncio.gather(*map(self._check, due))
            async with self._db.transaction() as tx:
                await jobs.remove(tx, [job for job, done in zip(due, finished, strict=True) if done])
                await jobs.postpone(tx, due, _NEXT_CHECK)

    async def _claim(self) -> list[Job]:
        async with self._db.transaction() as tx:
            return await jobs.claim_due(tx, again_in=_FIRST_CHECK, limit=_BATCH)

    async def _check(self, job: Job) -> bool:
        """Whether the job is done."""
        status = await self._status(job.id)
        if status in {_RUNNING, _COMPLETED} and not job.nudges:
            return status is _COMPLETED
        if status not in {None, _RUNNING, _COMPLETED}:
            log.error("workflow_restarted", workflow_id=job.id)
        await self._launch(job)
        return False

    async def _status(self, job_id: str) -> WorkflowExecutionStatus | None:
        try:
            return (await self.client.get_workflow_handle(job_id).describe(rpc_timeout=_RPC_TIMEOUT)).status
        except RPCError as error:
            if error.status is RPCStatusCode.NOT_FOUND:
                return None
            raise

    async def _launch(self, job: Job) -> None:
        """Starts the workflow, or nudges it if it is running."""
        attributes = [SearchAttributePair(WORKSPACE, str(job.workspace_id))] if job.workspace_id else []
        try:
            await self.client.start_workflow(
                job.workflow,
                Ref(id=job.subject_id),
                id=job.id,
                task_queue=self.task_queue(job.queue),
                id_reuse_policy=WorkflowIDReusePolicy.ALLOW_DUPLICATE,
                search_attributes=TypedSearchAttributes(attributes),
                static_summary=job.workflow.replace("_", " ").capitalize(),
                task_timeout=LONGEST_SILENCE,
                request_eager_start=True,
                rpc_timeout=_RPC_TIMEOUT,
            )
        except WorkflowAlreadyStartedError:
            await self._signal(job.id)

    async def _signal(self, job_id: str) -> None:
        await self.client.get_workflow_handle(job_id).signal(NUDGE_SIGNAL, rpc_timeout=_RPC_TIMEOUT)

    async def _hasten(self, job_id: str) -> None:
        with contextlib.suppress(RPCError):  # the nudge is on the job's row, so the sweep repeats it
            await self._signal(job_id)
