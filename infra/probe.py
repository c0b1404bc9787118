"""Proves that a workflow can run. Temporal's own health check passes even when it can store none."""

import asyncio
from datetime import timedelta
from enum import Enum, auto
from uuid import uuid4

from temporalio.client import Client, WorkflowFailureError
from temporalio.service import RPCError

from models.jobs import JobKind

_SECONDS = 10


class ProbeResult(Enum):
    COMPLETED = auto()
    NOT_RUN = auto()  # Temporal took it, but no worker finished it in time
    REFUSED = auto()  # Temporal failed


async def probe(client: Client, task_queue: str) -> ProbeResult:
    """Runs an empty workflow, through the task queue and not eagerly, as work does after a crash."""
    limit = timedelta(seconds=_SECONDS)
    try:
        handle = await client.start_workflow(
            JobKind.PROBE,
            id=f"{JobKind.PROBE}-{uuid4()}",
            task_queue=task_queue,
            execution_timeout=limit,
            rpc_timeout=limit / 2,
        )
        await asyncio.wait_for(handle.result(), _SECONDS)
    except RPCError:
        return ProbeResult.REFUSED
    except (TimeoutError, WorkflowFailureError):
        return ProbeResult.NOT_RUN
    return ProbeResult.COMPLETED
