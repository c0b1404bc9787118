"""One coding task, from its approval until its pull request is merged or closed.

It opens the issue, then goes round: prepare, implement, check, publish. Each stage runs on the machine that
has the work folder and says which comes next. Between rounds, and for a question or an approval, it sleeps
and holds no worker. Cancel reaches a running stage through PostgreSQL, where it can kill the sandbox.
"""

import contextlib
from datetime import timedelta

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.coding.steps import TaskActivities
from models.coding.tables import Stage, TaskStatus
from models.jobs import JobKind
from models.payloads import Ref
from workflows.base import Nudgeable, renew_if_long, step

_STAGES = {
    Stage.OPENING: TaskActivities.open_task_issue,
    Stage.PREPARING: TaskActivities.prepare_task,
    Stage.IMPLEMENTING: TaskActivities.implement_task,
    Stage.CHECKING: TaskActivities.check_task,
    Stage.PUBLISHING: TaskActivities.publish_task,
}
_HOST_ANSWERS_WITHIN = timedelta(seconds=20)
_LONGEST_STAGE = timedelta(days=2)  # the sandbox has the real limits; this includes waiting for a place
_DAY_SECONDS = 86_400


@workflow.defn(name=JobKind.TASK)
class TaskWorkflow(Nudgeable):
    @workflow.run
    async def run(self, ref: Ref) -> None:
        standing = await step(TaskActivities.look_at_task, ref)
        while not standing.stage.has_ended:
            standing = await (self._wait(ref) if standing.stage.is_waiting else self._work(ref, standing))
            renew_if_long(ref)
        # Nothing revives a task that has ended, so a nudge that comes now needs no second look.
        if standing.host:
            with contextlib.suppress(ActivityError):  # a host that is away tidies up when it returns
                await step(
                    TaskActivities.clear_task,
                    ref,
                    attempts=1,
                    task_queue=standing.host,
                    start_within=_HOST_ANSWERS_WITHIN,
                )

    async def _wait(self, ref: Ref) -> TaskStatus:
        await self.nap(_DAY_SECONDS)
        return await step(TaskActivities.look_at_task, ref)

    async def _work(self, ref: Ref, standing: TaskStatus) -> TaskStatus:
        if standing.pause:
            await self.nap(standing.pause)
        try:
            return await step(
                _STAGES[standing.stage],
                ref,
                attempts=1,
                timeout=_LONGEST_STAGE,
                task_queue=standing.host,
                start_within=_HOST_ANSWERS_WITHIN,
            )
        except ActivityError:
            return await step(TaskActivities.recover_task, ref)
