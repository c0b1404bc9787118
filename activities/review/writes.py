"""The reviewer's writes to one pull request. Each is ledgered, and if need be settled by reading GitHub."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from activities.desk import Desk
from activities.repositories.access import RepositoryAccess, check_repository
from infra.db.database import Tx
from infra.github import comments, reviews
from infra.github.client import GitHubSession
from models.effects import Effect, EffectCause, EffectKind, Intent, Outcome, Released
from models.failures import NotSent
from models.github.content import DraftComment
from models.github.types import Published, marker
from models.review.tables import ReviewedPull, ReviewWorkItem

_PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class ReviewWriter:
    """`name` is both the ledger's key and the hidden marker. A write that has to wait raises `NotSent`."""

    desk: Desk
    reach: RepositoryAccess
    number: int
    errand: ReviewWorkItem
    revision: int | None = None  # of the summary, if that is what it writes

    @property
    def where(self) -> tuple[GitHubSession, str, int]:
        return self.reach.session, self.reach.info.full_name, self.number

    async def review(
        self, name: str, head: str, text: str, inline: Sequence[DraftComment]
    ) -> Outcome[Published]:
        create = partial(
            reviews.create_review, *self.where, commit=head, body=_marked(text, name), comments=inline
        )
        return await self._once(
            name, create, partial(reviews.find_review, *self.where, marker(name)), EffectKind.REVIEW
        )

    async def comment(self, name: str, text: str, thread_id: int | None = None) -> Outcome[Published]:
        if thread_id is None:
            create = partial(comments.create_comment, *self.where, _marked(text, name))
            return await self._once(name, create, partial(self.find_comment, name))
        create = partial(reviews.reply_in_thread, *self.where, thread_id, _marked(text, name))
        return await self._once(name, create, partial(reviews.find_review_comment, *self.where, marker(name)))

    async def edit(
        self, name: str, comment: Published, text: str, *, inline: bool = False
    ) -> Outcome[Published]:
        update = reviews.update_review_comment if inline else comments.update_comment
        find = reviews.find_review_comment if inline else comments.find_comment
        write = partial(
            update, self.reach.session, self.reach.info.full_name, comment.number, _marked(text, name)
        )
        return await self._once(name, write, partial(find, *self.where, marker(name)))

    async def find_comment(self, name: str) -> Published | None:
        return await comments.find_comment(*self.where, marker(name))

    async def _once(
        self,
        name: str,
        call: Callable[[], Awaitable[Published]],
        find: Callable[[], Awaitable[Published | None]],
        kind: EffectKind = EffectKind.GITHUB_COMMENT,
    ) -> Outcome[Published]:
        errand = self.errand
        outcome = await self.desk.ledger.perform(
            Intent(name, kind, Published, errand.workspace_id, errand.id),
            call,
            admit=self._admit,
            find=find,
            patience=_PATIENCE_SECONDS,
        )
        if isinstance(outcome, Released):
            raise NotSent(outcome.cause, outcome.retry_after)
        return outcome

    async def _admit(self, tx: Tx, _: Effect) -> None:
        """Checks access, and that the summary is still current, so that a late worker writes no stale one."""
        await check_repository(tx, self.errand.actor, self.reach.repository.id)
        if self.revision not in (None, (await tx.get_one(ReviewedPull, self.errand.pull_id)).revision):
            raise NotSent(EffectCause.INTERRUPTED, retry_after=_PATIENCE_SECONDS)


def _marked(text: str, name: str) -> str:
    return f"{text}\n\n{marker(name)}"
