"""Changes to issues, pull requests and CI runs that a person can approve, several on one card."""

from collections.abc import Iterable
from enum import StrEnum

from models.frozen import Frozen
from models.github.content import Review, Text

MOST_CHANGES = 20


class ChangeKind(StrEnum):
    LABEL = "label"
    UNLABEL = "unlabel"
    ASSIGN = "assign"
    UNASSIGN = "unassign"
    MILESTONE = "milestone"
    TITLE = "title"
    CLOSE = "close"
    REOPEN = "reopen"
    REQUEST_REVIEW = "request_review"
    READY = "ready"
    RERUN = "rerun"
    UPDATE_BRANCH = "update_branch"
    REVIEW = "review"
    REQUEST_CHANGES = "request_changes"
    APPROVE = "approve"
    MERGE = "merge"

    @property
    def is_review(self) -> bool:
        return self in (ChangeKind.REVIEW, ChangeKind.REQUEST_CHANGES, ChangeKind.APPROVE)

    @property
    def needs_merging_on(self) -> bool:
        return self in (ChangeKind.APPROVE, ChangeKind.MERGE)

    @property
    def is_bound_to_head(self) -> bool:
        return self.is_review or self in (ChangeKind.UPDATE_BRANCH, ChangeKind.MERGE)

    @property
    def needs_pull(self) -> bool:
        return self.is_bound_to_head or self in (ChangeKind.REQUEST_REVIEW, ChangeKind.READY)


class ChangeCause(StrEnum):
    """Why RepoDesk itself refuses a change."""

    NEEDS_TRIAGE = "change_needs_triage"
    NEEDS_WRITE = "change_needs_write"
    NEEDS_ADMIN = "change_needs_admin"
    MERGING_OFF = "change_merging_off"
    SHARED_APPROVAL = "change_shared_approval"
    OWN_PULL = "change_own_pull"
    OTHER_ACCOUNT = "change_other_account"
    NO_ACCESS = "change_no_access"
    HEAD_MOVED = "change_head_moved"
    BASE_CHANGED = "change_base_changed"
    NOT_OPEN = "change_not_open"
    DRAFT = "change_draft"
    CONFLICTS = "change_conflicts"
    BEHIND = "change_behind"
    PROTECTED = "change_protected"
    NOW_FAILING = "change_now_failing"
    NOW_SENT_BACK = "change_now_sent_back"
    MERGEABILITY_UNKNOWN = "change_mergeability_unknown"
    STILL_RUNNING = "change_still_running"
    IGNORED = "change_ignored"
    NOT_SENT = "change_not_sent"
    EARLIER_FAILED = "change_earlier_failed"


class ChangeRequest(Frozen):
    """A change as the model or a button asks for it."""

    action: ChangeKind
    number: int = 0
    value: Text = ""


class Change(Frozen):
    """One write, with all that was read from GitHub to show it and to bind it."""

    kind: ChangeKind
    number: int  # 0 for a run
    title: str
    url: str
    author: str = ""
    value: str = ""  # a label, a login, a title, a milestone, a reason, a review's text or a merge method
    target: int = 0  # a milestone's number, a run's id, or the id of the issue that this one duplicates
    after: int = 0  # a run's attempt, or the id of the latest review, when it was proposed
    head: str = ""
    base: str = ""
    checks: str = ""  # in words
    reviews: str = ""
    failing: tuple[str, ...] = ()  # the checks that had failed, by name


class Changes(Frozen):
    repo: str
    login: str  # the account that they will appear under
    is_shared: bool  # that account is not the person's own
    items: tuple[Change, ...]


class Made(Frozen):
    already: bool = False  # it was so before, and nothing was written


def verdicts(submitted: Iterable[Review]) -> list[Review]:
    """Each reviewer's last approval or request for changes, unless it was dismissed."""
    last = {r.user.login: r for r in submitted if r.state in ("approved", "changes_requested", "dismissed")}
    return [review for review in last.values() if review.state != "dismissed"]
