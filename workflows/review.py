"""The workflow of one pull request, for as long as a review, a summary or a reply is pending.

It asks PostgreSQL what is due, and does the first of each lane: reviews in turn, and replies beside them.
A push or a cancel reaches a running review through PostgreSQL, where it can kill the sandbox.
"""

import asyncio
from datetime import timedelta
from functools import partial

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.review.steps import ReviewActivities
from models.jobs import JobKind
from models.payloads import Ref
from models.review.tables import Due, Work
from workflows.base import Nudgeable, renew_if_long, step

_STEPS = {
    Work.EXAMINE: (ReviewActivities.examine_pull, "Review with Codex"),
    Work.PUBLISH: (ReviewActivities.publish_review, "Publish the review"),
    Work.SUMMARIZE: (ReviewActivities.summarize_pull, "Update the summary comment"),
    Work.EXPLAIN: (ReviewActivities.explain_pull, "Answer a question with Codex"),
    Work.REPLY: (ReviewActivities.reply_on_pull, "Post the reply"),
}
_HOST_ANSWERS_WITHIN = timedelta(seconds=20)
_LONGEST_STEP = timedelta(days=2)  # the sandbox has the real limits; this includes time in the queue


@workflow.defn(name=JobKind.REVIEW)
class ReviewWorkflow(Nudgeable):
    @workflow.run
    async def run(self, ref: Ref) -> None:
        await self.run_until_idle(ref, partial(self._run_lanes, ref), patch=None)

    async def _run_lanes(self, ref: Ref) -> None:
        busy: dict[Work, asyncio.Task[None]] = {}
        while True:
            self.nudged, nudges_read = False, self.nudges
            for due in await step(ReviewActivities.look_at_pull, ref, "Read what is due"):
                if due.work.lane not in busy:
                    busy[due.work.lane] = asyncio.create_task(self._do(due, nudges_read))
            if not (busy or self.nudged):
                return
            await workflow.wait_condition(lambda: self.nudged or any(task.done() for task in busy.values()))
            # A workflow continues as new only when idle, so one whose history is long begins no more work.
            winds_up = workflow.info().is_continue_as_new_suggested() and workflow.patched("winds-up")
            for lane in [lane for lane, task in busy.items() if task.done() or winds_up]:
                await busy.pop(lane)
            if not busy:
                renew_if_long(ref)

    async def _do(self, due: Due, nudges_read: int) -> None:
        if due.pause and workflow.patched("nudge-ends-back-off"):
            await self.sleep_until(lambda: self.nudges > nudges_read, due.pause, "Wait to try again")
        elif due.pause:
            await workflow.sleep(due.pause)
        activity, summary = _STEPS[due.work]
        try:
            await step(
                activity,
                Ref(id=due.id),
                summary,
                attempts=1,
                timeout=_LONGEST_STEP,
                task_queue=due.host,
                start_within=_HOST_ANSWERS_WITHIN if due.host else None,
            )
        except ActivityError:
            await step(ReviewActivities.recover_pull, due, "Recover from a lost attempt")
