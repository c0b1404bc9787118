"""One batch of a conversation that went quiet. It has its lasting facts extracted, once the provider can."""

from temporalio import workflow

from activities.memory.extraction import MemoryActivities
from models.payloads import Ref
from workflows.base import Nudgeable, step


@workflow.defn(name="memory")
class MemoryWorkflow(Nudgeable):
    @workflow.run
    async def run(self, ref: Ref) -> None:
        while (pause := await step(MemoryActivities.extract_memories, ref)) is not None:
            await self.nap(pause)
