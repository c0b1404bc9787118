"""The workflow that extracts memories from one batch of a conversation that went quiet."""

from functools import partial

from temporalio import workflow

from activities.memory.extraction import MemoryActivities
from models.jobs import JobKind
from models.payloads import Ref
from workflows.base import Nudgeable, step


@workflow.defn(name=JobKind.MEMORY)
class MemoryWorkflow(Nudgeable):
    @workflow.run
    async def run(self, ref: Ref) -> None:
        extract = partial(step, MemoryActivities.extract_memories, ref, "Extract memories")
        await self.run_until_idle(ref, extract, "Wait for the provider", patch="hears-its-last-nudge")
