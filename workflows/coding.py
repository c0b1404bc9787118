"""The workflow of one coding task, from its approval until its pull request is merged or closed.

It opens the issue, then goes round: prepare, implement, check, publish. Each stage runs on the machine that
has the work folder and says which comes next. Between rounds, and for a question or an approval, it sleeps
and holds no worker. Cancel reaches a running stage through PostgreSQL, where it can kill the sandbox.
"""

import contextlib
from datetime import timedelta
from functools import partial

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.coding.steps import TaskActivities
from models.coding.tables import Stage, TaskStatus
from models.jobs import JobKind
from models.payloads import Ref
from workflows.base import Nudgeable, renew_if_long, step

_STAGES = {
    Stage.OPENING: (TaskActivities.open_task_issue, "Open the issue"),
    Stage.PREPARING: (TaskActivities.prepare_task, "Check out and set up"),
    Stage.IMPLEMENTING: (TaskActivities.implement_task, "Run Codex"),
    Stage.CHECKING: (TaskActivities.check_task, "Run the checks"),
    Stage.PUBLISHING: (TaskActivities.publish_task, "Push and open the pull request"),
}
_HOST_ANSWERS_WITHIN = timedelta(seconds=20)
_LONGEST_STAGE = timedelta(days=2)  # the sandbox has the real limits; this includes time in the queue
_DAY_SECONDS = 86_400


@workflow.defn(name=JobKind.TASK)
class TaskWorkflow(Nudgeable):
    @workflow.run
    async def run(self, ref: Ref) -> None:
        await self.run_until_idle(ref, partial(self._run_stages, ref))

    async def _run_stages(self, ref: Ref) -> None:
        status = await _read_status(ref)
        while not status.stage.has_ended:
            status = await (self._wait(ref) if status.stage.is_waiting else self._work(ref, status))
            renew_if_long(ref)
        self.nudged = False  # nothing revives a task that has ended
        if status.host:
            with contextlib.suppress(ActivityError):  # a host that is away tidies up when it returns
                await step(
                    TaskActivities.clear_task,
                    ref,
                    "Delete the work folder",
                    attempts=1,
                    task_queue=status.host,
                    start_within=_HOST_ANSWERS_WITHIN,
                )

    async def _wait(self, ref: Ref) -> TaskStatus:
        await self.nap(_DAY_SECONDS, "Wait for a reply or for GitHub")
        return await _read_status(ref)

    async def _work(self, ref: Ref, status: TaskStatus) -> TaskStatus:
        if status.pause:
            await self.nap(status.pause)
        activity, summary = _STAGES[status.stage]
        try:
            return await step(
                activity,
                ref,
                summary,
                attempts=1,
                timeout=_LONGEST_STAGE,
                task_queue=status.host,
                start_within=_HOST_ANSWERS_WITHIN,
            )
        except ActivityError:
            return await step(TaskActivities.recover_task, ref, "Recover from a lost attempt")


async def _read_status(ref: Ref) -> TaskStatus:
    return await step(TaskActivities.look_at_task, ref, "Read the task's stage")
