"""Branch protection, and whether a pull request can be merged."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from demo.github.pull import Pull, Review


@dataclass(frozen=True)
class Protection:
    """Of the default branch. Unless `binds_admins`, the API lets an admin merge regardless."""

    approvals: int = 0
    checks: Sequence[str] = ()
    up_to_date: bool = False
    binds_admins: bool = False


@dataclass(eq=False)
class Mergeability:
    pull: Pull = field(repr=False)
    _asked: tuple[str, str] | None = None
    _conflicts: dict[tuple[str, str], bool] = field(default_factory=dict)

    @property
    def protection(self) -> Protection:
        repo = self.pull.repo
        return repo.protection if self.pull.base_ref == repo.default_branch else Protection()

    @property
    def verdicts(self) -> list[Review]:
        """Each person's latest approval or request for changes."""
        opinions = (r for r in self.pull.reviews if r.state in ("APPROVED", "CHANGES_REQUESTED"))
        return list({review.user: review for review in opinions}.values())

    @property
    def decision(self) -> str | None:
        """None where no review is required, even if there are approvals."""
        states = [review.state for review in self.verdicts]
        if not self.protection.approvals:
            return None
        if "CHANGES_REQUESTED" in states:
            return "CHANGES_REQUESTED"
        return "APPROVED" if len(states) >= self.protection.approvals else "REVIEW_REQUIRED"

    def ask(self) -> str:
        """GitHub works it out in the background, so the first to ask after a push is told "unknown"."""
        commits = self._commits()
        is_known, self._asked = self._asked == commits, commits
        return self.state() if is_known and self.pull.state == "open" else "unknown"

    def state(self) -> str:
        pull, rules, (base, head) = self.pull, self.protection, self._commits()
        results = pull.repo.ci.results_of(head)
        if self._has_conflicts(base, head):
            return "dirty"
        if pull.draft:
            return "draft"
        if rules.up_to_date and not pull.repo.git.is_ancestor(base, head):
            return "behind"
        if self.decision not in (None, "APPROVED") or any(results.get(c) != "success" for c in rules.checks):
            return "blocked"
        return "clean" if set(results.values()) <= {"success"} else "unstable"

    def _commits(self) -> tuple[str, str]:
        return self.pull.repo.branches.get(self.pull.base_ref, self.pull.base_sha), self.pull.head_sha

    def _has_conflicts(self, base: str, head: str) -> bool:
        if (base, head) not in self._conflicts:
            try:
                self.pull.repo.git.run("merge-tree", "--write-tree", base, head)
                self._conflicts[base, head] = False
            except subprocess.CalledProcessError:
                self._conflicts[base, head] = True
        return self._conflicts[base, head]
