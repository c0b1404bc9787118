"""GitHub events, in one form for both webhooks and polling.

By the time an event is handled, GitHub's state may have changed again. Its `key` is the same from either
source, so it is handled once.
"""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from models.frozen import Frozen
from models.github.content import CheckRun, Comment, Issue, PullRequest, Release, Review, ReviewComment
from models.github.types import Account, is_marked

_SAME_ACT_SECONDS = 10


class GitHubEvent(Frozen):
    at: datetime

    @property
    def is_echo(self) -> bool:
        """Whether RepoDesk wrote it. With a shared token, the author's name would not tell."""
        return False


class Pushed(GitHubEvent):
    """Polling sees the default branch only, and only where it has got to."""

    kind: Literal["pushed"] = "pushed"
    branch: str
    sha: str

    @property
    def key(self) -> str:
        return f"push:{self.branch}:{self.sha}"


class IssueOpened(GitHubEvent):
    kind: Literal["issue_opened"] = "issue_opened"
    issue: Issue

    @property
    def key(self) -> str:
        return f"issue:{self.issue.number}:opened"


class IssueClosed(GitHubEvent):
    kind: Literal["issue_closed"] = "issue_closed"
    issue: Issue

    @property
    def key(self) -> str:
        return f"issue:{self.issue.number}:closed:{self.at.timestamp():.0f}"


class RepeatableEvent(GitHubEvent):
    """An event that has no id in a webhook, and so is identified by what was done and when."""

    by: Account

    @property
    def deed(self) -> str:
        raise NotImplementedError

    @property
    def key(self) -> str:
        return f"{self.deed}:{int(self.at.timestamp())}"

    @property
    def namesakes(self) -> list[str]:
        """The keys that it may have from the other source, whose time for it can differ a little."""
        second = int(self.at.timestamp())
        return [
            f"{self.deed}:{near}"
            for near in range(second - _SAME_ACT_SECONDS, second + _SAME_ACT_SECONDS + 1)
        ]


class IssueLabeled(RepeatableEvent):
    kind: Literal["issue_labeled"] = "issue_labeled"
    issue: Issue
    label: str

    @property
    def deed(self) -> str:
        return f"issue:{self.issue.number}:labeled:{self.label}"


class IssueAssigned(RepeatableEvent):
    kind: Literal["issue_assigned"] = "issue_assigned"
    issue: Issue
    assignee: str

    @property
    def deed(self) -> str:
        return f"issue:{self.issue.number}:assigned:{self.assignee}"


class ThreadResolved(RepeatableEvent):
    """A review thread was resolved. Only a webhook tells of it."""

    kind: Literal["thread_resolved"] = "thread_resolved"
    number: int
    first_comment_id: int

    @property
    def deed(self) -> str:
        return f"pull:{self.number}:resolved:{self.first_comment_id}"


class ReviewRequested(RepeatableEvent):
    kind: Literal["review_requested"] = "review_requested"
    pull: PullRequest
    reviewer: str  # a login, or a team's slug

    @property
    def deed(self) -> str:
        return f"pull:{self.pull.number}:review_requested:{self.reviewer}"


class PullAction(StrEnum):
    OPENED = "opened"
    READY = "ready_for_review"
    PUSHED = "synchronize"
    REOPENED = "reopened"
    CLOSED = "closed"  # merged or not: see `pull.is_merged`


class PullChanged(GitHubEvent):
    kind: Literal["pull_changed"] = "pull_changed"
    action: PullAction
    pull: PullRequest

    @property
    def key(self) -> str:
        which = {PullAction.OPENED: "", PullAction.PUSHED: self.pull.head.sha}
        return f"pull:{self.pull.number}:{self.action}:{which.get(self.action, int(self.at.timestamp()))}"


class Commented(GitHubEvent):
    """A new comment in the conversation of an issue or a pull request. Edits are not events."""

    kind: Literal["commented"] = "commented"
    comment: Comment

    @property
    def key(self) -> str:
        return f"comment:{self.comment.id}"

    @property
    def is_echo(self) -> bool:
        return is_marked(self.comment.body)


class Reviewed(GitHubEvent):
    """Its inline comments are events of their own."""

    kind: Literal["reviewed"] = "reviewed"
    number: int
    review: Review

    @property
    def key(self) -> str:
        return f"review:{self.review.id}"

    @property
    def is_echo(self) -> bool:
        return is_marked(self.review.body) or self.review.is_wrapper


class ReviewCommented(GitHubEvent):
    kind: Literal["review_commented"] = "review_commented"
    comment: ReviewComment

    @property
    def key(self) -> str:
        return f"review_comment:{self.comment.id}"

    @property
    def is_echo(self) -> bool:
        return is_marked(self.comment.body)


class CheckFinished(GitHubEvent):
    kind: Literal["check_finished"] = "check_finished"
    check: CheckRun
    branch: str | None  # None for a fork's commit

    @property
    def key(self) -> str:
        return f"check:{self.check.id}:{self.at.timestamp():.0f}"


class ReleasePublished(GitHubEvent):
    kind: Literal["release_published"] = "release_published"
    release: Release

    @property
    def key(self) -> str:
        return f"release:{self.release.id}"


Event = Annotated[
    Pushed
    | IssueOpened
    | IssueClosed
    | IssueLabeled
    | IssueAssigned
    | Commented
    | PullChanged
    | ReviewRequested
    | Reviewed
    | ReviewCommented
    | ThreadResolved
    | CheckFinished
    | ReleasePublished,
    Field(discriminator="kind"),
]
EventKind = type[GitHubEvent]


class OpenPull(Frozen):
    sha: str
    branch: str | None
    updated_at: datetime


class Backoff(Frozen):
    """A request that keeps costing without result. The wait grows with how long that has gone on."""

    since: datetime
    until: datetime

    @classmethod
    def after(cls, last: "Backoff | None", now: datetime, longest: timedelta) -> "Backoff":
        since = last.since if last else now
        return cls(since=since, until=now + min((now - since) * 8, longest))


class SeenPage(Frozen):
    etag: str | None
    has_next: bool
    is_unsettled: bool  # one of its checks has failed or is running


class WatchedCommit(Frozen):
    active_at: datetime  # when it was pushed, or one of its checks last started or ended
    pages: dict[str, SeenPage] = Field(default_factory=dict)  # by list and page number


class PollState(Frozen):
    """What one poll of a repository leaves for the next."""

    read_at: dict[str, datetime] = Field(default_factory=dict)  # by the kind of event
    etags: dict[str, str] = Field(default_factory=dict)  # by path
    tips: tuple[str, ...] = ()  # of the default branch, newest first
    pulls: dict[int, OpenPull] | None = None  # None until the open ones were listed
    not_before: datetime | None = None  # a restore: what came earlier may have been acted on, unrecorded
    commits: dict[str, WatchedCommit] = Field(default_factory=dict)  # by SHA
    backoffs: dict[str, Backoff] = Field(default_factory=dict)
    polled_by: str | None = None  # the process whose installation token the ETags belong to
