"""One batch of a conversation that went quiet. It has its lasting facts extracted, once the provider can."""

from temporalio import workflow

from activities.memory.extraction import MemoryActivities
from models.jobs import JobKind
from models.payloads import Ref
from workflows.base import Nudgeable, step


@workflow.defn(name=JobKind.MEMORY)
class MemoryWorkflow(Nudgeable):
    @workflow.run
    async def run(self, ref: Ref) -> None:
        while True:
            pause = await step(MemoryActivities.extract_memories, ref)
            if pause is None and not (self.nudged and workflow.patched("hears-its-last-nudge")):
                return
            await self.nap(pause or 0)
