"""The review workflow's activities. Each ends with its work done, postponed, or given up with a notice."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import TypeVar
from uuid import UUID

from temporalio import activity

from activities.coding.attempt import AttemptSuperseded
from activities.coding.host import choose_host
from activities.feature import Activities
from activities.providers.retries import stumbles_when_busy
from activities.repositories.access import open_without_user_check
from activities.repositories.errors import Unavailable
from activities.review import queue as review_queue
from activities.review.attempt import ReviewAttempt
from activities.review.authorization import AuthorizationWithdrawn, pull_context
from activities.review.model_steps import explain, judge
from activities.review.publish import publish
from activities.review.summary import summarize
from activities.review.texts import OUR_FAULT, why_not
from activities.review.writes import ReviewWriter
from infra.db import reviews
from infra.db.database import Tx
from infra.interruptions import unless
from infra.source.git import Cause
from infra.source.mirror import FetchFailed
from models.failures import CallFailed, NotSent, Problem
from models.github.types import Scope
from models.jobs import Queue
from models.payloads import Ref
from models.providers.completions import BUSY_CAUSES
from models.review.tables import Due, PullReview, ReviewedPull, ReviewReply, ReviewState, Work
from models.rows import new_id, now

E = TypeVar("E", PullReview, ReviewReply)

_BUSY_BACK_OFF = 8  # a busy provider is waited out for good, four minutes at a time unless it asks for more
_MOST_RETRIES = 11  # with pauses that double, over an hour: as long as GitHub's rate limit can last


class ReviewActivities(Activities):
    queue = Queue.CODING
    on_host = True

    @activity.defn(name="look_at_pull")
    async def look_at_pull(self, ref: Ref) -> list[Due]:
        """The pull request's pending work, in the order in which it should be done."""
        async with self.desk.db.transaction() as tx:
            if (pull := await tx.get(ReviewedPull, ref.id)) is None:
                return []
            owed: list[PullReview | ReviewReply | ReviewedPull] = [
                *(review for review in await reviews.of_pull(tx, pull.id) if review.ended_at is None),
                *[pull] * (pull.revision > pull.shown),
                *await reviews.owed_replies(tx, pull.id),
            ]
            return [await self._due(tx, row) for row in owed]

    @activity.defn(name="examine_pull")
    async def examine_pull(self, ref: Ref) -> None:
        await self._attempt(PullReview, ref.id, Work.EXAMINE, judge)

    @activity.defn(name="publish_review")
    async def publish_review(self, ref: Ref) -> None:
        await self._attempt(PullReview, ref.id, Work.PUBLISH, publish)

    @activity.defn(name="explain_pull")
    async def explain_pull(self, ref: Ref) -> None:
        await self._attempt(ReviewReply, ref.id, Work.EXPLAIN, explain)

    @activity.defn(name="reply_on_pull")
    async def reply_on_pull(self, ref: Ref) -> None:
        await self._attempt(ReviewReply, ref.id, Work.REPLY, _post_reply)

    @activity.defn(name="summarize_pull")
    async def summarize_pull(self, ref: Ref) -> None:
        """Updates the summary comment after a dismissal or a failure.

        Apart from a notice, it shows only what reviews have already published.
        """
        async with self.desk.db.transaction() as tx:
            setting, last = await pull_context(tx, ref.id), (await reviews.of_pull(tx, ref.id))[-1]
        try:
            found = await open_without_user_check(self.desk, setting.repository, scope=Scope.WRITE_PULLS)
            await summarize(ReviewWriter(self.desk, found, setting.pull.number, last))
        except (CallFailed, Problem) as failure:
            await self._postpone_summary(ref.id, for_good=not _is_temporary(failure))

    @activity.defn(name="recover_pull")
    async def recover_pull(self, due: Due) -> None:
        """Schedules a retry after an attempt that crashed, or that no worker picked up."""
        if due.work is Work.SUMMARIZE:
            return await self._postpone_summary(due.id, for_good=False)
        async with self.desk.db.transaction() as tx:
            if review := await _lock(tx, PullReview, due.id, due.work):
                await self._retry_later(tx, *review, OUR_FAULT)
            elif reply := await _lock(tx, ReviewReply, due.id, due.work):
                await self._retry_later(tx, *reply, OUR_FAULT)
        return None

    async def _attempt(
        self, table: type[E], row_id: UUID, work: Work, do: Callable[[ReviewAttempt[E]], Awaitable[None]]
    ) -> None:
        async with self.desk.db.transaction() as tx:
            if (held := await _lock(tx, table, row_id, work)) is None:
                return
            pull, errand = held
            errand.holder = new_id()
            sitting = ReviewAttempt(self.desk, await pull_context(tx, pull.id), errand)
        with contextlib.suppress(AttemptSuperseded):
            try:
                await (unless(sitting.watch(), do(sitting)) if work.uses_model else do(sitting))
            except (CallFailed, Problem) as failure:
                async with sitting.editing() as (tx, pull, errand):
                    if isinstance(failure, NotSent) and failure.cause in BUSY_CAUSES:
                        errand.holder = None
                        errand.stumbles = stumbles_when_busy(
                            errand.stumbles, _BUSY_BACK_OFF, failure.retry_after
                        )
                        await tx.notify(errand.id)
                    elif _is_temporary(failure):
                        await self._retry_later(tx, pull, errand, why_not(failure))
                    else:
                        await self._give_up(
                            tx, pull, errand, why_not(failure), isinstance(failure, AuthorizationWithdrawn)
                        )

    async def _retry_later(
        self, tx: Tx, pull: ReviewedPull, errand: PullReview | ReviewReply, why: str
    ) -> None:
        errand.holder, errand.stumbles = None, errand.stumbles + 1
        await tx.notify(errand.id)
        if errand.stumbles > _MOST_RETRIES:
            await self._give_up(tx, pull, errand, why)

    async def _give_up(
        self, tx: Tx, pull: ReviewedPull, errand: PullReview | ReviewReply, why: str, quietly: bool = False
    ) -> None:
        if isinstance(errand, PullReview):
            state = ReviewState.CANCELLED if quietly else ReviewState.FAILED
            await review_queue.end(self.desk, tx, pull, errand, state, why)
        elif errand.text is None and not quietly:
            errand.text, errand.stumbles = f"I could not answer that. {why}", 0
        else:
            errand.ended_at = now()
            await self.desk.ledger.forget(tx, errand.id)

    async def _postpone_summary(self, pull_id: UUID, *, for_good: bool) -> None:
        async with self.desk.db.transaction() as tx:
            if pull := await tx.lock(ReviewedPull, pull_id):
                pull.stumbles += 1
                if for_good or pull.stumbles > _MOST_RETRIES:
                    pull.shown, pull.stumbles = pull.revision, 0

    async def _due(self, tx: Tx, row: PullReview | ReviewReply | ReviewedPull) -> Due:
        work = Work.SUMMARIZE if isinstance(row, ReviewedPull) else row.work
        host = await choose_host(self.desk, tx) if work.uses_model else None
        return Due(work=work, id=row.id, host=host, pause=2**row.stumbles - 1)


async def _lock(tx: Tx, table: type[E], row_id: UUID, work: Work) -> tuple[ReviewedPull, E] | None:
    """Locks a work item and its pull request. None if the item has ended or needs other work now."""
    found = await tx.get(table, row_id)
    pull = await tx.lock(ReviewedPull, found.pull_id) if found else None
    errand = await tx.lock(table, row_id)
    return (pull, errand) if pull and errand and not errand.ended_at and errand.work is work else None


async def _post_reply(sitting: ReviewAttempt[ReviewReply]) -> None:
    reply, setting = sitting.errand, sitting.setting
    found = await open_without_user_check(sitting.desk, setting.repository, scope=Scope.WRITE_PULLS)
    writer = ReviewWriter(sitting.desk, found, setting.pull.number, reply)
    await writer.comment(f"reply:{reply.id.hex}", reply.text or "", reply.thread_id)
    async with sitting.editing() as (tx, _, reply):
        reply.ended_at = now()
        await sitting.desk.ledger.forget(tx, reply.id)


def _is_temporary(failure: CallFailed | Problem) -> bool:
    if isinstance(failure, FetchFailed):
        return failure.cause in {Cause.UNREACHABLE, Cause.TIMEOUT}
    return isinstance(failure, NotSent | Unavailable)
