"""Starts and signals a job's workflow, labelled so that an operator can find and read it in Temporal."""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from temporalio.client import Client
from temporalio.common import SearchAttributePair, TypedSearchAttributes, WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from infra.logs import log
from infra.temporal.client import OUTCOME, WORK_KIND, WORKSPACE
from models.jobs import LONGEST_SILENCE, NUDGE_SIGNAL, PENDING, Job
from models.payloads import Ref

RPC_TIMEOUT = timedelta(seconds=10)
_RETRY_ATTRIBUTES_SECONDS = 300


class Launcher:
    def __init__(self, client: Client, task_queue: Callable[[str], str], base_url: str | None) -> None:
        self._client = client
        self._task_queue = task_queue
        self._base_url = base_url
        self._lacks_attributes_until = 0.0

    async def start_or_nudge(self, job: Job) -> None:
        try:
            await self._start_labelled(job)
        except WorkflowAlreadyStartedError:
            await self.nudge(job)

    async def nudge(self, job: Job) -> None:
        await self._client.get_workflow_handle(job.id).signal(NUDGE_SIGNAL, rpc_timeout=RPC_TIMEOUT)

    async def _start_labelled(self, job: Job) -> None:
        """Starts the workflow with its search attributes, or without those that the namespace lacks.

        On Temporal Cloud an operator adds them by hand, and work must not wait for that.
        """
        required = [SearchAttributePair(WORKSPACE, str(job.workspace_id))] if job.workspace_id else []
        optional = [SearchAttributePair(WORK_KIND, job.label), SearchAttributePair(OUTCOME, PENDING)]
        if time.monotonic() >= self._lacks_attributes_until:
            try:
                return await self._start(job, required + optional)
            except RPCError as error:
                if error.status is not RPCStatusCode.INVALID_ARGUMENT:
                    raise
                log.warning("search_attributes_missing")
                self._lacks_attributes_until = time.monotonic() + _RETRY_ATTRIBUTES_SECONDS
        return await self._start(job, required)

    async def _start(self, job: Job, attributes: list[SearchAttributePair[Any]]) -> None:
        await self._client.start_workflow(
            job.workflow,
            Ref(id=job.subject_id),
            id=job.id,
            task_queue=self._task_queue(job.queue),
            id_reuse_policy=WorkflowIDReusePolicy.ALLOW_DUPLICATE,
            search_attributes=TypedSearchAttributes(attributes),
            static_summary=job.summary,
            static_details=self._base_url and f"[Open in RepoDesk]({self._base_url}{job.panel_path})",
            task_timeout=LONGEST_SILENCE,
            request_eager_start=True,
            rpc_timeout=RPC_TIMEOUT,
        )
