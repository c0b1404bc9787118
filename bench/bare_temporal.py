"""What a Temporal server does with nothing of RepoDesk: eagerly started workflows of two empty activities."""

import asyncio
import time
from datetime import timedelta
from uuid import uuid4

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

_QUEUE = "bare"


@activity.defn
async def nothing() -> None: ...


@workflow.defn
class TwoSteps:
    @workflow.run
    async def run(self) -> None:
        for _ in range(2):
            await workflow.execute_activity(nothing, start_to_close_timeout=timedelta(minutes=1))


async def workflows_a_second(address: str, lines: int = 100, each: int = 3) -> float:
    client = await Client.connect(address)

    async def line(count: int) -> None:
        for _ in range(count):
            await client.execute_workflow(
                TwoSteps.run, id=str(uuid4()), task_queue=_QUEUE, request_eager_start=True
            )

    runner = UnsandboxedWorkflowRunner()
    async with Worker(
        client, task_queue=_QUEUE, workflows=[TwoSteps], activities=[nothing], workflow_runner=runner
    ):
        await line(10)
        started = time.monotonic()
        await asyncio.gather(*(line(each) for _ in range(lines)))
        return lines * each / (time.monotonic() - started)
