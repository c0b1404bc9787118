"""An open pull request's reviews, checks and conflicts, and who has to act next."""

from collections.abc import Sequence
from datetime import datetime

from models.frozen import Frozen
from models.github.ci import CheckState

_CHECKS = {
    CheckState.FAILING: "checks failing",
    CheckState.PENDING: "checks running",
    CheckState.PASSING: "checks passing",
    CheckState.UNKNOWN: "checks unknown",
}


class PullStatus(Frozen):
    number: int
    title: str
    url: str
    author: str
    created_at: datetime
    head: str
    is_draft: bool
    has_conflicts: bool | None  # None until GitHub has worked it out
    checks: CheckState
    approved_by: tuple[str, ...]
    changes_asked_by: tuple[str, ...]
    needs_more_approvals: bool
    awaited: tuple[str, ...]  # logins
    awaited_teams: tuple[str, ...]

    @property
    def is_sent_back(self) -> bool:
        """Whether a reviewer has requested changes and has not been asked to review again."""
        return any(login not in self.awaited for login in self.changes_asked_by)

    @property
    def is_approved(self) -> bool:
        return bool(self.approved_by) and not (self.changes_asked_by or self.needs_more_approvals)

    @property
    def is_red(self) -> bool:
        return self.checks is CheckState.FAILING

    @property
    def facts(self) -> list[str]:
        """Its reviews, checks and conflicts, in words."""
        facts = [
            f"changes requested by {_names(self.changes_asked_by)}" if self.changes_asked_by else "",
            f"approved by {_names(self.approved_by)}" if self.approved_by else "",
            "needs more approvals" if self.approved_by and self.needs_more_approvals else "",
            _CHECKS.get(self.checks, ""),
            "has conflicts" if self.has_conflicts else "",
        ]
        return [fact for fact in facts if fact]

    @property
    def next_step(self) -> str:
        if self.has_conflicts:
            return f"{self.author} to resolve the conflicts"
        if self.is_sent_back:
            return f"{self.author} to make the changes"
        if self.is_red:
            return f"{self.author} to fix the checks"
        if self.is_approved:
            return f"{self.author} to merge"
        reviewers = [*self.awaited, *self.awaited_teams]
        return f"{_names(reviewers)} to review" if reviewers else f"{self.author} to ask for a review"


def age(since: datetime, now: datetime) -> str:
    minutes = max(int((now - since).total_seconds()) // 60, 0)
    if minutes < 60:
        return f"{minutes} min"
    return f"{minutes // 60} h" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days"


def _names(logins: Sequence[str]) -> str:
    return " and ".join(logins) if len(logins) < 3 else f"{logins[0]} and {len(logins) - 1} others"
