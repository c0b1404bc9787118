"""The task workflow's activities. Each ends with the task advanced, paused with a notice, or superseded."""

import contextlib
from collections.abc import Awaitable, Callable
from datetime import timedelta

from temporalio import activity

from activities.coding import tasks
from activities.coding.attempt import AttemptSuperseded, TaskAttempt
from activities.coding.checks import check
from activities.coding.host import CodingHost, choose_host
from activities.coding.implement import implement
from activities.coding.prepare import SetUpFailed, prepare
from activities.coding.publish import publish
from activities.coding.pulls import open_issue
from activities.coding.texts import OUR_FAULT, why_paused
from activities.delivery.progress import progress_card
from activities.desk import Desk
from activities.feature import Activities
from activities.providers.retries import stumbles_when_busy
from activities.repositories.errors import Unavailable
from infra.db.database import Tx
from infra.interruptions import unless
from infra.sandbox.folder import WorkFolder
from infra.source.git import Cause
from models.access import AccessCause
from models.coding.tables import Stage, Task, TaskStatus
from models.failures import CallFailed, NotSent, Problem
from models.jobs import Queue
from models.payloads import Ref
from models.providers.completions import BUSY_CAUSES
from models.rows import now
from models.text.markdown import literal

Work = Callable[[TaskAttempt, WorkFolder], Awaitable[None]]

_MOST_RETRIES = 5
_LONGEST_SILENCE = timedelta(days=30)  # for a task that has no pull request to end it
_NO_ACCESS = {AccessCause.NOT_A_MEMBER, AccessCause.GROUP_UNLINKED}


class TaskActivities(Activities):
    queue = Queue.CODING
    on_host = True

    @activity.defn(name="look_at_task")
    async def look_at_task(self, ref: Ref) -> TaskStatus:
        async with self.desk.db.transaction() as tx:
            task = await tx.lock(Task, ref.id)
            if task is None:
                return TaskStatus(stage=Stage.STOPPED)
            if task.stage.is_waiting and task.pull is None and task.moved_at < now() - _LONGEST_SILENCE:
                days = _LONGEST_SILENCE.days
                news = f"Nobody replied for {days} days, so this task is over: {literal(task.title)}"
                await tasks.move(self.desk, tx, task, Stage.STOPPED, news)
            if task.stage.is_working:
                task.host = await choose_host(self.desk, tx, task.host)
            return TaskStatus(stage=task.stage, host=task.host, pause=2**task.stumbles - 1)

    @activity.defn(name="open_task_issue")
    async def open_task_issue(self, ref: Ref) -> TaskStatus:
        return await self._run(ref, Stage.OPENING, lambda hold, _: open_issue(hold))

    @activity.defn(name="prepare_task")
    async def prepare_task(self, ref: Ref) -> TaskStatus:
        return await self._run(ref, Stage.PREPARING, prepare)

    @activity.defn(name="implement_task")
    async def implement_task(self, ref: Ref) -> TaskStatus:
        return await self._run(ref, Stage.IMPLEMENTING, implement)

    @activity.defn(name="check_task")
    async def check_task(self, ref: Ref) -> TaskStatus:
        return await self._run(ref, Stage.CHECKING, check)

    @activity.defn(name="publish_task")
    async def publish_task(self, ref: Ref) -> TaskStatus:
        return await self._run(ref, Stage.PUBLISHING, publish)

    @activity.defn(name="recover_task")
    async def recover_task(self, ref: Ref) -> TaskStatus:
        """Schedules a retry after an attempt that crashed, or that no worker picked up."""
        async with self.desk.db.transaction() as tx:
            if (task := await tx.lock(Task, ref.id)) and task.stage.is_working:
                await _retry_later(self.desk, tx, task, OUR_FAULT)
        return await self.look_at_task(ref)

    @activity.defn(name="clear_task")
    async def clear_task(self, ref: Ref) -> None:
        await self.desk.shared(CodingHost).discard(ref.id)

    async def _run(self, ref: Ref, stage: Stage, work: Work) -> TaskStatus:
        if hold := await TaskAttempt.take(self.desk, ref.id, stage):
            with contextlib.suppress(AttemptSuperseded):
                try:
                    await unless(hold.watch(), self._in_folder(hold, work))
                except (CallFailed, Problem, SetUpFailed) as failure:
                    async with hold.editing() as (tx, task):
                        await _handle_failure(self.desk, tx, task, failure)
        return await self.look_at_task(ref)

    async def _in_folder(self, hold: TaskAttempt, work: Work) -> None:
        task = hold.task
        async with (
            self.desk.shared(CodingHost).folder(task.id) as folder,
            progress_card(self.desk, task.actor, tasks.card_key(task)) as card,
        ):
            if task.stage in {Stage.IMPLEMENTING, Stage.CHECKING} and not folder.is_prepared(task.prepared):
                async with hold.editing() as (tx, task):
                    task.prepared = None
                    return await tasks.move(self.desk, tx, task, Stage.PREPARING)
            hold.show = card.show
            await hold.step()
            return await work(hold, folder)


async def _handle_failure(
    desk: Desk, tx: Tx, task: Task, failure: CallFailed | Problem | SetUpFailed
) -> None:
    if isinstance(failure, Unavailable):
        await _retry_later(desk, tx, task, literal(str(failure)))
    elif isinstance(failure, SetUpFailed):
        await tasks.pause(desk, tx, task, str(failure), failure.allowable)
    elif isinstance(failure, Problem):
        await tasks.pause(desk, tx, task, literal(str(failure)))
    elif failure.cause in _NO_ACCESS:
        await tasks.move(desk, tx, task, Stage.STOPPED)
    elif isinstance(failure, NotSent) and failure.cause in BUSY_CAUSES:  # waited out, however long it lasts
        task.holder = None
        task.stumbles = stumbles_when_busy(task.stumbles, _MOST_RETRIES, failure.retry_after)
        await tx.notify(task.id)
        news = f"The model provider is busy. This task goes on by itself later: {literal(task.title)}"
        await tasks.say(desk, tx, task, f"busy:{task.moves}", news, silent=True)
    elif isinstance(failure, NotSent) or failure.cause == Cause.UNREACHABLE:
        await _retry_later(desk, tx, task, why_paused(failure.cause))
    else:
        await tasks.pause(desk, tx, task, why_paused(failure.cause))


async def _retry_later(desk: Desk, tx: Tx, task: Task, why: str) -> None:
    task.holder, task.stumbles = None, task.stumbles + 1
    await tx.notify(task.id)
    if task.stumbles > _MOST_RETRIES:
        await tasks.pause(desk, tx, task, why)
