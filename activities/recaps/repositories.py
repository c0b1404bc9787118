"""What happened in a repository in a period, from every page of GitHub's lists."""

import contextlib
from dataclasses import dataclass, field

from activities.desk import Desk
from activities.repositories.access import RepositoryAccess, access_repository
from activities.repositories.errors import problem_of
from infra.github.ci import read_checks
from infra.github.history import list_direct_pushes, list_releases, resolve_commit
from infra.github.issues import list_issues
from infra.github.pull_status import list_pull_statuses
from infra.github.pulls import list_pulls
from models.access import Actor
from models.automations.periods import Period
from models.failures import CallFailed, Refused
from models.github.ci import CheckState
from models.github.content import CheckRun, Issue, PullRequest, Push, Release
from models.github.pull_status import PullStatus
from models.github.types import RepositoryInfo
from models.repositories import Repository

_PUSHES_READ = 15


@dataclass(frozen=True)
class DirectPush:
    push: Push
    message: str = ""  # of its last commit


@dataclass(frozen=True)
class RepositoryActivity:
    info: RepositoryInfo
    period: Period
    merged: list[PullRequest]
    waiting: list[PullRequest]  # open now, and no draft
    opened: list[Issue]
    closed: list[Issue]
    failing: list[CheckRun] | None  # on the default branch now; None if GitHub does not show them
    releases: list[Release]
    statuses: dict[int, PullStatus] = field(default_factory=dict)  # of those waiting, as far as GitHub says
    pushes: list[DirectPush] | None = field(default_factory=list)  # None if GitHub does not show them

    @property
    def has_news(self) -> bool:
        """Whether anything happened in the period. What was already waiting or failing does not count."""
        waits = any(self.period.holds(pull.created_at) for pull in self.waiting)
        fails = any(self.period.holds(check.completed_at) for check in self.failing or ())
        return bool(
            self.merged or self.opened or self.closed or self.releases or self.pushes or waits or fails
        )


async def read_repository(
    desk: Desk, actor: Actor, repository: Repository, period: Period
) -> RepositoryActivity:
    """Raises `Problem`, or `Unavailable`, rather than count from half a list."""
    found = await access_repository(desk, actor, repository.id)
    session, name = found.session, found.info.full_name
    try:
        ended = [pull async for pull in list_pulls(session, name, state="closed", since=period.since)]
        issues = [issue async for issue in list_issues(session, name, state="all", since=period.since)]
        waiting = [pull async for pull in list_pulls(session, name) if not pull.draft]
        return RepositoryActivity(
            info=found.info,
            period=period,
            merged=[pull for pull in ended if period.holds(pull.merged_at)],
            waiting=waiting,
            opened=[issue for issue in issues if period.holds(issue.created_at)],
            closed=[issue for issue in issues if period.holds(issue.closed_at)],
            failing=await _failing(found),
            releases=[each async for each in list_releases(session, name) if period.holds(each.published_at)],
            statuses=await _statuses(found) if waiting else {},
            pushes=await _direct_pushes(found, period),
        )
    except CallFailed as failure:
        raise problem_of(failure, f"{name} cannot be read") from None


async def _failing(found: RepositoryAccess) -> list[CheckRun] | None:
    session, name = found.session, found.info.full_name
    try:
        checks = await read_checks(
            session, name, (await resolve_commit(session, name, found.info.default_branch)).sha
        )
    except Refused:  # an empty repository has no branch
        return None
    return None if checks.state is CheckState.UNKNOWN else checks.failed


async def _statuses(found: RepositoryAccess) -> dict[int, PullStatus]:
    try:
        statuses = await list_pull_statuses(
            found.session, found.info.full_name, lambda pull: not pull.is_draft, wait_for_conflicts=True
        )
    except Refused:
        return {}
    return {status.number: status for status in statuses}


async def _direct_pushes(found: RepositoryAccess, period: Period) -> list[DirectPush] | None:
    session, name = found.session, found.info.full_name
    listed = list_direct_pushes(session, name, found.info.default_branch, period.since)
    try:
        pushes = [DirectPush(push) async for push in listed if period.holds(push.timestamp)]
    except Refused:  # an older Enterprise server has no such list
        return None
    for position, each in enumerate(pushes[:_PUSHES_READ]):
        with contextlib.suppress(Refused):  # a later force push can have removed the commit
            commit = await resolve_commit(session, name, each.push.after)
            pushes[position] = DirectPush(each.push, commit.commit.message)
    return pushes
