"""A morning's work in the sample project: issues, and pull requests to review, to repair and to merge."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from demo.github import GitHubStandIn, Protection, Repository
from demo.github.pull import Pull
from demo.github.wire import now, stamp
from demo.sample import changes
from demo.sample.changes import Edit

PROJECT = Path(__file__).with_name("project")
NAME = "acme/shop"
LEAD, TEAMMATE = "lead", "teammate"


@dataclass(frozen=True)
class Sample:
    repo: Repository
    to_review: Pull  # its tests pass, and it has a bug
    failing: Pull
    ready: Pull


def add_sample(github: GitHubStandIn) -> Sample:
    """Its commits have no CI results yet: `SampleCi` runs their tests."""
    repo = github.add_repository(NAME, {})
    repo.collaborators |= {LEAD: "admin", TEAMMATE: "write"}
    repo.protection = Protection(approvals=1, checks=["test"], binds_admins=True)
    files = _project_files()
    for path, old, new in changes.COUNT_QUANTITIES:  # the last merge brings the branch up to `project/`
        files[path] = files[path].replace(new, old)
    repo.commit(files, "Start the shop", by=LEAD, at=_hours_ago(200))
    _open_issues(repo)

    body = "Adds the codes `WELCOME` (10% off) and `TEATIME` (25% off) for the spring newsletter."
    to_review = _open_pull(
        repo, "discount-codes", "Add discount codes", body, changes.DISCOUNT_CODES, TEAMMATE, 20
    )
    body = "Orders of **50 or more** ship free."
    failing = _open_pull(
        repo, "free-shipping", "Ship large orders for free", body, changes.FREE_SHIPPING, LEAD, 5
    )
    body = "For #2. Addresses are stored and looked up in lower case."
    ready = _open_pull(
        repo, "email-case", "Ignore letter case at sign-in", body, changes.IGNORE_CASE, LEAD, 4
    )
    _approve(ready, TEAMMATE, "Tried it with both spellings.", 3)
    body = "Three packets of tea were charged as one."
    merged = _open_pull(repo, "quantities", "Count quantities", body, changes.COUNT_QUANTITIES, TEAMMATE, 3)
    _approve(merged, LEAD, "Good catch.", 2)
    merged.merge(by=TEAMMATE, at=_hours_ago(2))
    return Sample(repo, to_review, failing, ready)


def _open_issues(repo: Repository) -> None:
    body = "Three packets of matcha at 4.99 cost `17.964`.\n\n- Expected: `17.96`\n- Where: the checkout"
    rounding = repo.open_issue("Totals are not rounded", body, by=TEAMMATE, labels=["bug"], at=_hours_ago(50))
    comment = rounding.comment("Let's round once, after tax.", by=LEAD)
    comment.created_at = comment.updated_at = _hours_ago(49)
    rounding.assign(LEAD, by=LEAD, at=_hours_ago(49))
    body = "Someone who registered as `Tea@example.com` cannot sign in as `tea@example.com`."
    repo.open_issue("Sign-in depends on letter case", body, by=LEAD, labels=["bug"], at=_hours_ago(30))
    body = "A phone's keyboard makes the first letter of the address a capital, and signing in fails."
    repo.open_issue("Cannot sign in from a phone", body, by=TEAMMATE, at=_hours_ago(21))


def _open_pull(
    repo: Repository, branch: str, title: str, body: str, edits: Sequence[Edit], by: str, hours: float
) -> Pull:
    """The other member is asked to review it."""
    files: dict[str, str] = {}
    for path, old, new in edits:
        files[path] = (files.get(path) or repo.read(path) or "").replace(old, new)
    at = _hours_ago(hours)
    repo.commit(files, title, branch, by=by, at=at)
    pull = repo.open_pull(branch, title, body, by=by, at=at)
    pull.request_review(TEAMMATE if by == LEAD else LEAD, by=by)
    pull.updated_at, pull.history[-1]["created_at"] = at, stamp(at)
    return pull


def _approve(pull: Pull, by: str, body: str, hours: float) -> None:
    review = pull.review(body, "APPROVED", by=by)
    review.submitted_at = pull.updated_at = _hours_ago(hours)


def _project_files() -> dict[str, str]:
    paths = (path for path in PROJECT.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(PROJECT).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def _hours_ago(hours: float) -> datetime:
    return now() - timedelta(hours=hours)
