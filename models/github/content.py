"""The parts of GitHub's issues, pull requests, checks, commits and releases that RepoDesk reads.

Fields keep GitHub's names, so one class parses a REST reply, a webhook and its own stored JSON.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, model_validator

from models.frozen import Frozen
from models.github.types import Account, Published

GHOST = Account(id=0, login="ghost")

# GitHub sends null for an empty text and for a deleted account. PostgreSQL cannot store a NUL.
Text = Annotated[str, BeforeValidator(lambda text: str(text or "").replace("\0", ""))]
Author = Annotated[Account, BeforeValidator(lambda account: account or GHOST)]
Side = Literal["LEFT", "RIGHT"]


class GitHubData(Frozen):
    """Part of a reply from GitHub. A null in a field that has a default means that default."""

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        fields = cls.model_fields
        return {
            name: value
            for name, value in data.items()
            if value is not None or (name in fields and fields[name].is_required())
        }


class Label(Frozen):
    name: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data


class Milestone(Frozen):
    number: int
    title: Text


class Team(Frozen):
    slug: str


class AuthoredContent(GitHubData):
    """Anything that an account wrote and that has a page."""

    id: int
    user: Author = GHOST
    body: Text = ""
    html_url: str

    @property
    def published(self) -> Published:
        return Published(number=self.id, url=self.html_url)


class IssueOrPull(AuthoredContent):
    """What issues and pull requests share, their numbering included."""

    number: int
    title: Text
    state: Literal["open", "closed"]
    labels: tuple[Label, ...] = ()
    assignees: tuple[Author, ...] = ()
    milestone: Milestone | None = None
    node_id: str = ""
    created_at: datetime
    updated_at: datetime
    closed_at: datetime | None = None

    @property
    def published(self) -> Published:
        return Published(number=self.number, url=self.html_url)


class PullLink(Frozen):
    merged_at: datetime | None = None


class Issue(IssueOrPull):
    comments: int = 0
    pull_request: PullLink | None = None

    @property
    def is_pull(self) -> bool:
        return self.pull_request is not None


class Comment(AuthoredContent):
    """A comment in the conversation of an issue or a pull request."""

    issue_url: str
    created_at: datetime
    updated_at: datetime

    @property
    def number(self) -> int:
        return int(self.issue_url.rpartition("/")[2])

    @property
    def is_on_pull(self) -> bool:
        return self.html_url.split("/")[-2] == "pull"


class BranchRepository(Frozen):
    id: int
    full_name: str


class Branch(Frozen):
    ref: str
    sha: str
    repo: BranchRepository | None = None


class PullRequest(IssueOrPull):
    draft: bool = False
    head: Branch
    base: Branch
    merged_at: datetime | None = None
    requested_reviewers: tuple[Author, ...] = ()
    requested_teams: tuple[Team, ...] = ()
    mergeable_state: str = "unknown"  # absent from lists, and unknown until GitHub has worked it out

    @property
    def is_merged(self) -> bool:
        return self.merged_at is not None

    @property
    def is_from_fork(self) -> bool:
        """A head whose repository was deleted counts as a fork."""
        return self.head.repo is None or self.head.repo != self.base.repo


class ChangedFile(Frozen):
    filename: str
    status: str
    additions: int
    deletions: int
    previous_filename: str | None = None
    patch: str | None = None


class Review(AuthoredContent):
    # REST spells the state in capitals, webhooks in lower case.
    state: Annotated[str, BeforeValidator(lambda state: str(state).lower())]
    submitted_at: datetime | None = None
    commit_id: str | None = None

    @property
    def is_wrapper(self) -> bool:
        """Whether it is the empty review that GitHub creates around a lone inline comment or reply."""
        return self.state == "commented" and not self.body


class ReviewComment(AuthoredContent):
    """A comment on lines of a diff. `line` is None once later commits have changed those lines."""

    pull_request_url: str
    pull_request_review_id: int | None = None
    in_reply_to_id: int | None = None
    path: str
    line: int | None = None
    start_line: int | None = None
    original_line: int | None = None
    side: Side | None = None
    diff_hunk: Text = ""
    created_at: datetime
    updated_at: datetime

    @property
    def number(self) -> int:
        return int(self.pull_request_url.rpartition("/")[2])


class DraftComment(Frozen):
    """An inline comment to post with a review. A range gives `start_line` and `start_side` too."""

    path: str
    body: str
    line: int
    side: Side = "RIGHT"
    start_line: int | None = None
    start_side: Side | None = None


class CheckOutput(GitHubData):
    title: Text = ""
    summary: Text = ""
    text: Text = ""
    annotations_count: int = 0


class CheckApp(GitHubData):
    slug: str = ""


ACTIONS = CheckApp(slug="github-actions")


class CheckRun(GitHubData):
    """One check of a commit. Actions jobs and commit statuses are converted to this form too."""

    id: int
    name: Text
    head_sha: str
    status: str
    conclusion: str | None = None
    html_url: Text = ""
    started_at: datetime | None = None
    completed_at: datetime | None = None
    output: CheckOutput = CheckOutput()
    app: CheckApp = CheckApp()

    @property
    def is_job(self) -> bool:
        """Whether the check is an Actions job, which then has the same id."""
        return self.app == ACTIONS

    @property
    def is_pending(self) -> bool:
        return self.conclusion is None

    @property
    def has_failed(self) -> bool:
        return self.conclusion in ("failure", "timed_out", "startup_failure")


class Signature(Frozen):
    name: Text = ""
    date: datetime | None = None


class CommitText(Frozen):
    message: Text
    author: Signature | None = None


class Commit(Frozen):
    sha: str
    html_url: str
    commit: CommitText
    author: Annotated[Account | None, BeforeValidator(lambda account: account or None)] = None  # can be {}


class Comparison(Frozen):
    merge_base_commit: Commit
    behind_by: int


class Push(GitHubData):
    """An entry of a repository's activity."""

    after: str
    timestamp: datetime
    activity_type: str
    actor: Author = GHOST


class Release(GitHubData):
    id: int
    tag_name: str
    name: Text = ""
    body: Text = ""
    html_url: str
    author: Author = GHOST
    draft: bool = False
    prerelease: bool = False
    published_at: datetime | None = None
