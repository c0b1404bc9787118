"""A review's attempt. A push, a cancel or a newer attempt supersedes it, and it then writes nothing."""

import contextlib
import re
from collections.abc import AsyncIterator
from typing import Generic, NoReturn, TypeVar

from activities.coding.attempt import AttemptSuperseded
from activities.coding.host import CodingHost
from activities.coding.metering import call_for_codex
from activities.desk import Desk
from activities.providers.metering import MeteredCall
from activities.providers.selection import selected, window_of
from activities.repositories.access import RepositoryAccess, check_repository
from activities.review.authorization import PullContext
from activities.review.reviewer import PinnedChange, Reviewer
from infra.codex.proxy import ModelRequest
from infra.db.database import Tx
from infra.github.issues import get_issue
from models.failures import Refused
from models.github.content import PullRequest
from models.providers.tables import Purpose
from models.review.tables import ReviewedPull, ReviewWorkItem
from models.text.shorten import cut

E = TypeVar("E", bound=ReviewWorkItem)

_LOOK_SECONDS = 5
_LINKED = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d{1,9})\b", re.IGNORECASE)
_MOST_ISSUES = 3
_LONGEST_TEXT = 6000


class ReviewAttempt(Generic[E]):
    def __init__(self, desk: Desk, setting: PullContext, errand: E) -> None:
        self.desk, self.setting, self.errand = desk, setting, errand
        self._token, self._calls = errand.holder, 0

    @contextlib.asynccontextmanager
    async def editing(self) -> AsyncIterator[tuple[Tx, ReviewedPull, E]]:
        async with self.desk.db.transaction() as tx:
            if (pull := await tx.lock(ReviewedPull, self.errand.pull_id)) is None:
                raise AttemptSuperseded
            yield tx, pull, await self._confirm(tx)

    async def watch(self) -> NoReturn:
        """Raises as soon as this attempt is superseded, or its member loses access."""
        await self.desk.db.keep_checking(self.errand.id, self._admit, every=_LOOK_SECONDS)

    @contextlib.asynccontextmanager
    async def reviewer(self) -> AsyncIterator[Reviewer]:
        errand, workshop = self.errand, self.desk.shared(CodingHost)
        async with self.desk.db.transaction() as tx:
            chosen = await selected(self.desk, tx, errand.workspace_id, Purpose.REVIEW, errand.id)
        terms, window = chosen.terms, await window_of(self.desk, chosen)
        try:
            async with workshop.folder(errand.id) as folder:
                yield Reviewer(folder, terms.model, terms.thinking, self._call_model, window)
        finally:
            self.desk.background.spawn(workshop.discard(errand.id))

    async def pin(self, reach: RepositoryAccess, current: PullRequest) -> PinnedChange:
        mirror = self.desk.mirrors.mirror(reach.mirror_key)
        for commit in (current.base.sha, current.head.sha):
            await mirror.require(reach.remote, commit)
        return PinnedChange(
            mirror.git_dir, current.base.sha, current.head.sha, await _context(reach, current)
        )

    async def _confirm(self, tx: Tx) -> E:
        errand = await tx.lock(type(self.errand), self.errand.id)
        if errand is None or errand.holder != self._token:
            raise AttemptSuperseded
        return errand

    async def _admit(self, tx: Tx) -> E:
        errand = await self._confirm(tx)
        await check_repository(tx, errand.actor, self.setting.repository.id)
        return errand

    async def _call_model(self, request: ModelRequest) -> bytes:
        """Makes a model call. Each attempt numbers them from one, so the ledger replays those paid for."""
        is_new = False

        async def admit(tx: Tx) -> None:
            nonlocal is_new
            (await self._admit(tx)).calls, is_new = self._calls, True

        self._calls += 1
        errand = self.errand
        key = f"review:{errand.id}:call:{self._calls}"
        spending = MeteredCall(
            key=key, actor=errand.actor, subject_id=errand.id, purpose=Purpose.REVIEW, admit=admit
        )
        events = await call_for_codex(self.desk, spending, request, keep=True)
        if is_new and errand.stumbles:  # a reply that is only played back is no progress
            async with self.editing() as (_, _, stored):
                stored.stumbles = errand.stumbles = 0
        return events


async def _context(reach: RepositoryAccess, current: PullRequest) -> str:
    told = [f"{current.title}\n\n{cut(current.body, _LONGEST_TEXT)}"]
    for number in list(dict.fromkeys(map(int, _LINKED.findall(current.body))))[:_MOST_ISSUES]:
        with contextlib.suppress(Refused):  # a mistyped number is no reason to refuse the review
            issue = await get_issue(reach.session, reach.info.full_name, number)
            told.append(f"Linked issue #{number}: {issue.title}\n\n{cut(issue.body, _LONGEST_TEXT)}")
    return "\n\n".join(told)
