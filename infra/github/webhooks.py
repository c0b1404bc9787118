"""Checks a webhook's signature, and reads its payload into an event."""

import hmac
from datetime import UTC, datetime

from pydantic import SecretStr

from infra.github.decoding import decode
from infra.github.repositories import BranchTip
from models.frozen import Frozen
from models.github.ci import CommitStatus
from models.github.content import (
    GHOST,
    Author,
    BranchRepository,
    CheckRun,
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
    IssueAssigned,
    IssueClosed,
    IssueLabeled,
    IssueOpened,
    PullAction,
    PullChanged,
    Pushed,
    ReleasePublished,
    ReviewCommented,
    Reviewed,
    ReviewRequested,
    ThreadResolved,
)
from models.github.types import Account

SUBSCRIBED = (
    "check_run",
    "issue_comment",
    "issues",
    "pull_request",
    "pull_request_review",
    "pull_request_review_comment",
    "pull_request_review_thread",
    "push",
    "release",
    "repository",
    "status",
)


class _Installation(Frozen):
    id: int


class Envelope(Frozen):
    """What every delivery says about where it comes from."""

    action: str = ""
    sender: Author = GHOST
    installation: _Installation | None = None
    repository: BranchRepository | None = None
    repositories: tuple[BranchRepository, ...] = ()
    repositories_added: tuple[BranchRepository, ...] = ()
    repositories_removed: tuple[BranchRepository, ...] = ()


class _Suite(Frozen):
    head_branch: str | None = None


class _Run(CheckRun):
    check_suite: _Suite = _Suite()


class _Thread(Frozen):
    comments: tuple[ReviewComment, ...]


class _StatusRepository(Frozen):
    default_branch: str


class _Status(CommitStatus):
    sha: str
    branches: tuple[BranchTip, ...] = ()  # up to ten that contain the commit
    repository: _StatusRepository

    @property
    def branch(self) -> str | None:
        tips = [branch.name for branch in self.branches if branch.commit.sha == self.sha]
        names = tips or [branch.name for branch in self.branches]
        return (
            self.repository.default_branch
            if self.repository.default_branch in names
            else min(names, default=None)
        )


class _Payload(Envelope):
    ref: str = ""
    after: str = ""
    deleted: bool = False
    issue: Issue | None = None
    label: Label | None = None
    assignee: Account | None = None
    thread: _Thread | None = None
    comment: ReviewComment | Comment | None = None
    pull_request: PullRequest | None = None
    requested_reviewer: Account | None = None
    requested_team: Team | None = None
    review: Review | None = None
    check_run: _Run | None = None
    release: Release | None = None


def has_valid_signature(secret: SecretStr, body: bytes, signature: str) -> bool:
    """Verifies a webhook's HMAC signature. Only SHA-256 counts; githubkit would also accept SHA-1."""
    expected = "sha256=" + hmac.new(secret.get_secret_value().encode(), body, "sha256").hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode(errors="replace"))


def read_delivery(name: str, body: bytes) -> tuple[Envelope, Event | None]:
    """Raises ValueError if the body is not what GitHub sends. An unknown kind has no event."""
    data = decode(body)
    if name not in SUBSCRIBED:
        return Envelope.model_validate(data), None
    if name == "status":
        return Envelope.model_validate(data), _status_event(_Status.model_validate(data))
    payload = _Payload.model_validate(data)
    if name == "pull_request" and payload.pull_request:
        return payload, _pull_event(payload, payload.pull_request)
    return payload, _event(name, payload)


def _event(name: str, payload: _Payload) -> Event | None:
    now = datetime.now(UTC)
    match name, payload.action, payload:
        case "push", _, _Payload(ref=ref, deleted=False) if ref.startswith("refs/heads/"):
            return Pushed(at=now, branch=ref.removeprefix("refs/heads/"), sha=payload.after)
        case "issues", "opened", _Payload(issue=Issue() as issue):
            return IssueOpened(at=issue.created_at, issue=issue)
        case "issues", "closed", _Payload(issue=Issue() as issue):
            return IssueClosed(at=issue.closed_at or now, issue=issue)
        case "issues", "labeled", _Payload(issue=Issue() as issue, label=Label(name=label)):
            return IssueLabeled(at=issue.updated_at, by=payload.sender, issue=issue, label=label)
        case "issues", "assigned", _Payload(issue=Issue() as issue, assignee=Account(login=login)):
            return IssueAssigned(at=issue.updated_at, by=payload.sender, issue=issue, assignee=login)
        case "pull_request_review_thread", "resolved", _Payload(thread=_Thread(comments=[first, *_])):
            return ThreadResolved(at=now, by=payload.sender, number=first.number, first_comment_id=first.id)
        case "issue_comment", "created", _Payload(comment=Comment() as comment):
            return Commented(at=comment.created_at, comment=comment)
        case "pull_request_review_comment", "created", _Payload(comment=ReviewComment() as inline):
            return ReviewCommented(at=inline.created_at, comment=inline)
        case "pull_request_review", "submitted", _Payload(
            review=Review() as review, pull_request=PullRequest() as pull
        ):
            return Reviewed(at=review.submitted_at or now, number=pull.number, review=review)
        case "check_run", "completed", _Payload(check_run=_Run() as run):
            return CheckFinished(at=run.completed_at or now, check=run, branch=run.check_suite.head_branch)
        case "release", "published", _Payload(release=Release() as release):
            return ReleasePublished(at=release.published_at or now, release=release)
    return None


def _status_event(status: _Status) -> Event | None:
    check = status.check_of(status.sha)
    return (
        None if check.is_pending else CheckFinished(at=status.updated_at, check=check, branch=status.branch)
    )


def _pull_event(payload: _Payload, pull: PullRequest) -> Event | None:
    at = pull.updated_at
    match payload.action:
        case "review_requested":
            reviewer = name_of_reviewer(payload.requested_reviewer, payload.requested_team)
            return ReviewRequested(at=at, by=payload.sender, pull=pull, reviewer=reviewer)
        case PullAction.OPENED | PullAction.PUSHED | PullAction.READY | PullAction.REOPENED:
            return PullChanged(at=at, action=PullAction(payload.action), pull=pull)
        case PullAction.CLOSED:
            return PullChanged(at=pull.closed_at or at, action=PullAction.CLOSED, pull=pull)
    return None


def name_of_reviewer(person: Account | None, team: Team | None) -> str:
    return team.slug if team else (person or GHOST).login
