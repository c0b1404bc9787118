"""Polls GitHub's lists for the events that webhooks would bring. A quiet repository costs only 304s."""

import contextlib
from collections.abc import AsyncIterator, Callable, Mapping
from datetime import UTC, datetime, timedelta

from infra.github.check_polling import CommitPoll, commits_to_read
from infra.github.client import GitHubSession
from infra.github.conditional import ConditionalReader, Skipped
from infra.github.pulls import get_pull, list_pulls
from infra.github.repositories import BranchTip, repository_path, segment
from infra.github.webhooks import name_of_reviewer
from models.failures import Refused
from models.frozen import Frozen
from models.github.content import (
    GHOST,
    Author,
    Comment,
    Issue,
    Label,
    PullRequest,
    Release,
    Review,
    ReviewComment,
    Team,
)
from models.github.events import (
    CheckFinished,
    Commented,
    Event,
    EventKind,
    IssueAssigned,
    IssueClosed,
    IssueLabeled,
    IssueOpened,
    OpenPull,
    PollState,
    PullAction,
    PullChanged,
    Pushed,
    ReleasePublished,
    ReviewCommented,
    Reviewed,
    ReviewRequested,
    WatchedCommit,
)
from models.github.types import Account, GitHubCause, RepositoryInfo

# Each poll reaches this far behind the last, because lists lag and clocks differ. Keys drop the repeats.
OVERLAP = timedelta(minutes=10)
CHECKED_TIPS = 3
CHECKED_PULLS = 20

_LATEST_CHANGE = {"state": "all", "sort": "updated", "direction": "desc"}
_NEWEST = {"sort": "created", "direction": "desc"}


class _IssueEvent(Frozen):
    event: str
    created_at: datetime
    actor: Author = GHOST
    issue: Issue | None = None
    label: Label | None = None
    assignee: Account | None = None
    requested_reviewer: Account | None = None
    requested_team: Team | None = None


class Poll:
    """One look at one repository, for each wanted kind of event from its given time on."""

    def __init__(
        self,
        session: GitHubSession,
        info: RepositoryInfo,
        last: PollState,
        wanted: Mapping[EventKind, datetime],
    ) -> None:
        self._session, self._info, self._last = session, info, last
        self._began = datetime.now(UTC)
        self._since = {kind: self._start(kind, floor) for kind, floor in wanted.items()}
        # A newly wanted kind has to read lists that were already seen for the sake of others.
        etags = last.etags if all(kind.__name__ in last.read_at for kind in wanted) else {}
        self._reader = ConditionalReader(
            session, repository_path(info.full_name), self._began, etags, last.backoffs
        )
        self._tips, self._pulls = last.tips, last.pulls
        self._commits: dict[str, WatchedCommit] = {}
        self.refusals = self._reader.refusals

    async def run(self, *, acts: bool) -> tuple[list[Event], PollState]:
        """The events, oldest first. Without `acts`, leaves out those whose time a webhook does not give."""
        readers: list[tuple[Callable[[datetime], AsyncIterator[Event]], tuple[EventKind, ...]]] = [
            (self._issues, (IssueOpened, IssueClosed)),
            (self._pull_requests, (PullChanged, Reviewed, CheckFinished)),
            (self._issue_events, (IssueLabeled, IssueAssigned, ReviewRequested, PullChanged) if acts else ()),
            (self._comments, (Commented,)),
            (self._reviews, (Reviewed,)),
            (self._review_comments, (ReviewCommented,)),
            (self._pushes, (Pushed, CheckFinished)),
            (self._checks, (CheckFinished,)),
            (self._releases, (ReleasePublished,)),
        ]
        events: list[Event] = []
        for read, kinds in readers:
            if times := [self._since[kind] for kind in kinds if kind in self._since]:
                with contextlib.suppress(Skipped):  # a token that may not read one list can read the others
                    events += [event async for event in read(min(times))]
        news = [e for e in events if type(e) in self._since and e.at >= self._since[type(e)]]
        read_at = {kind.__name__: self._began for kind in self._since}
        seen = {"read_at": read_at, "tips": self._tips, "pulls": self._pulls, "commits": self._commits}
        kept = {"etags": self._reader.etags, "backoffs": self._reader.backoffs}
        state = self._last.model_copy(update=seen | kept)
        return sorted(news, key=lambda event: event.at), state

    def _start(self, kind: EventKind, floor: datetime) -> datetime:
        read_at = self._last.read_at.get(kind.__name__)
        floor = max(floor, self._last.not_before or floor)
        return max(floor, read_at - OVERLAP if read_at else floor).replace(microsecond=0)

    async def _issues(self, since: datetime) -> AsyncIterator[Event]:
        for issue in await self._reader.recent(
            "/issues", Issue, _LATEST_CHANGE, lambda i: i.updated_at >= since
        ):
            if not issue.is_pull:
                yield IssueOpened(at=issue.created_at, issue=issue)
                if issue.closed_at:
                    yield IssueClosed(at=issue.closed_at, issue=issue)

    async def _pull_requests(self, since: datetime) -> AsyncIterator[Event]:
        changed = await self._reader.recent(
            "/pulls", PullRequest, _LATEST_CHANGE, lambda p: p.updated_at >= since
        )
        if self._pulls is None:
            earlier = list_pulls(self._session, self._info.full_name)
            self._pulls = {pull.number: _open(pull) async for pull in earlier if pull.updated_at < since}
        self._pulls = known = dict(self._pulls)
        for pull in changed:
            before = known.pop(pull.number, None)
            yield PullChanged(at=pull.created_at, action=PullAction.OPENED, pull=pull)
            if pull.state == "closed":
                yield PullChanged(at=pull.closed_at or pull.updated_at, action=PullAction.CLOSED, pull=pull)
                continue
            known[pull.number] = _open(pull)
            if (before.sha != pull.head.sha) if before else (pull.created_at < since):
                yield PullChanged(at=pull.updated_at, action=PullAction.PUSHED, pull=pull)

    async def _issue_events(self, since: datetime) -> AsyncIterator[Event]:
        for act in await self._reader.recent(
            "/issues/events", _IssueEvent, {}, lambda e: e.created_at >= since
        ):
            at, issue = act.created_at, act.issue
            if issue and not issue.is_pull and act.event == "labeled" and act.label:
                yield IssueLabeled(at=at, by=act.actor, issue=issue, label=act.label.name)
            elif issue and not issue.is_pull and act.event == "assigned" and act.assignee:
                yield IssueAssigned(at=at, by=act.actor, issue=issue, assignee=act.assignee.login)
            elif (
                issue and issue.is_pull and act.event in ("review_requested", "ready_for_review", "reopened")
            ):
                pull = await get_pull(self._session, self._info.full_name, issue.number)
                if act.event == "review_requested":
                    reviewer = name_of_reviewer(act.requested_reviewer, act.requested_team)
                    yield ReviewRequested(at=at, by=act.actor, pull=pull, reviewer=reviewer)
                else:
                    yield PullChanged(at=at, action=PullAction(act.event), pull=pull)

    async def _comments(self, since: datetime) -> AsyncIterator[Event]:
        for comment in await self._reader.recent(
            "/issues/comments", Comment, _NEWEST, lambda c: c.created_at >= since
        ):
            yield Commented(at=comment.created_at, comment=comment)

    async def _review_comments(self, since: datetime) -> AsyncIterator[Event]:
        # One written for a pending review appears, as just updated, when that review is submitted.
        order = {"sort": "updated", "direction": "desc"}
        for comment in await self._reader.recent(
            "/pulls/comments", ReviewComment, order, lambda c: c.updated_at >= since
        ):
            if comment.created_at >= since - timedelta(days=1):
                yield ReviewCommented(at=comment.updated_at, comment=comment)

    async def _reviews(self, since: datetime) -> AsyncIterator[Event]:
        for number, pull in (self._pulls or {}).items():
            if pull.updated_at >= since:
                for review in await self._reader.whole(f"/pulls/{number}/reviews", Review):
                    if review.submitted_at:
                        yield Reviewed(at=review.submitted_at, number=number, review=review)

    async def _pushes(self, since: datetime) -> AsyncIterator[Event]:
        branch = self._info.default_branch
        try:
            tip = await self._reader.changed(f"/branches/{segment(branch)}", BranchTip)
        except Refused as refused:
            if refused.cause != GitHubCause.MOVED:
                raise
            self._session.has_moved = True  # the branch was renamed; the caller reads its new name
            return
        except Skipped as skipped:  # it was deleted and another is the default, or there is none yet
            self._session.has_moved |= isinstance(skipped.__cause__, Refused) and bool(self._tips)
            return
        if tip and (sha := tip.value.commit.sha) not in self._tips[:1]:
            if self._tips:
                yield Pushed(at=self._began, branch=branch, sha=sha)
            self._tips = (sha, *self._tips)[:CHECKED_TIPS]

    async def _checks(self, since: datetime) -> AsyncIterator[Event]:
        pulls = sorted((self._pulls or {}).values(), key=lambda pull: pull.updated_at)[-CHECKED_PULLS:]
        branches = {pull.sha: pull.branch for pull in pulls} | dict.fromkeys(
            self._tips, self._info.default_branch
        )
        updated = {pull.sha: pull.updated_at for pull in pulls}
        for sha in branches:
            last = self._last.commits.get(sha) or WatchedCommit(active_at=updated.get(sha, self._began))
            active_at = max(last.active_at, updated.get(sha, last.active_at))
            self._commits[sha] = last.model_copy(update={"active_at": active_at})
        for sha in commits_to_read(self._commits, self._began):
            poll = CommitPoll(self._reader, self._info.full_name, sha, self._commits[sha])
            checks, self._commits[sha] = await poll.run(since)
            for check in checks:
                if check.completed_at:
                    yield CheckFinished(at=check.completed_at, check=check, branch=branches[sha])

    async def _releases(self, since: datetime) -> AsyncIterator[Event]:
        def is_recent(release: Release) -> bool:
            return not release.draft and release.published_at is not None and release.published_at >= since

        for release in await self._reader.recent("/releases", Release, {}, is_recent, is_ordered=False):
            yield ReleasePublished(at=release.published_at or since, release=release)


def _open(pull: PullRequest) -> OpenPull:
    branch = None if pull.is_from_fork else pull.head.ref
    return OpenPull(sha=pull.head.sha, branch=branch, updated_at=pull.updated_at)
