"""What the embedded servers cost alone: starting, a two-activity workflow, and memory after a load.

Run: uv run python -m bench.embedded [WORKFLOWS]
"""

import asyncio
import statistics
import sys
import tempfile
import time
import uuid
from contextlib import AsyncExitStack
from datetime import timedelta
from pathlib import Path

import psutil
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from infra.embedded.postgres import embedded_postgres, postgres_programs
from infra.embedded.temporal import embedded_temporal, temporal_program

AT_ONCE = 20


@activity.defn
async def now() -> float:
    return time.monotonic()


@workflow.defn
class TwoSteps:
    @workflow.run
    async def run(self) -> float:
        await workflow.execute_activity(now, start_to_close_timeout=timedelta(minutes=1))
        return await workflow.execute_activity(now, start_to_close_timeout=timedelta(minutes=1))


async def start(stack: AsyncExitStack, home: Path, label: str) -> str:
    began = time.monotonic()
    _, address = await asyncio.gather(
        stack.enter_async_context(embedded_postgres(home, print)),
        stack.enter_async_context(embedded_temporal(home, ui_port=None, report=print)),
    )
    print(f"{label}: {time.monotonic() - began:.1f} s")
    return address


async def milliseconds_to_last_step(client: Client, *, eager: bool) -> float:
    began = time.monotonic()
    ended = await client.execute_workflow(
        TwoSteps.run, id=uuid.uuid4().hex, task_queue="bench", request_eager_start=eager
    )
    return (ended - began) * 1000


async def measure_workflows(client: Client, count: int) -> None:
    async def one_after_another(count: int, *, eager: bool = True) -> list[float]:
        return [await milliseconds_to_last_step(client, eager=eager) for _ in range(count)]

    for label, eager in (("plain", False), ("eager", True)):
        median = statistics.median(await one_after_another(21, eager=eager))
        print(f"{label} start to second activity, median of 21: {median:.0f} ms")
    began = time.monotonic()
    runs = await asyncio.gather(*(one_after_another(count // AT_ONCE) for _ in range(AT_ONCE)))
    print(f"{AT_ONCE} at once: {sum(map(len, runs)) / (time.monotonic() - began):.0f} workflows/s")


def print_memory(label: str) -> None:
    """Pages shared with another copy of the same program count in part, so run no other copy."""
    children = psutil.Process().children(recursive=True)
    for name in ("postgres", "temporal"):
        size = sum(child.memory_full_info().pss for child in children if child.name() == name)
        print(f"{name} {label}: {size / 1e6:.0f} MB PSS")


async def main(count: int) -> None:
    await asyncio.gather(postgres_programs(print), temporal_program(print))
    with tempfile.TemporaryDirectory() as home:
        async with AsyncExitStack() as stack:
            await start(stack, Path(home), "start on a new home")
        async with AsyncExitStack() as stack:
            client = await Client.connect(await start(stack, Path(home), "warm start"))
            print_memory("after the start")
            runner = UnsandboxedWorkflowRunner()
            async with Worker(
                client, task_queue="bench", workflows=[TwoSteps], activities=[now], workflow_runner=runner
            ):
                await measure_workflows(client, count)
            print_memory(f"after {count} workflows")


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 300))
