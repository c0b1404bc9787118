"""What happened in a repository in a period, from every page of GitHub's lists."""

from dataclasses import dataclass

from activities.desk import Desk
from activities.repositories.access import RepositoryAccess, access_repository
from activities.repositories.errors import problem_of
from infra.github.history import list_check_runs, list_releases
from infra.github.issues import list_issues
from infra.github.pulls import list_pulls
from models.access import Actor
from models.automations.periods import Period
from models.failures import CallFailed, Refused
from models.github.content import CheckRun, Issue, PullRequest, Release
from models.github.types import RepositoryInfo
from models.repositories import Repository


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

    @property
    def has_news(self) -> bool:
        """What has been waiting or failing since before the period is no news."""
        waits = any(self.period.holds(pull.created_at) for pull in self.waiting)
        fails = any(self.period.holds(check.completed_at) for check in self.failing or ())
        return bool(self.merged or self.opened or self.closed or self.releases or waits or fails)


async def read_repository(
    desk: Desk, actor: Actor, repository: Repository, period: Period
) -> RepositoryActivity:
    """Raises `Problem`, or `Unavailable`, rather than count from half a list."""
    found = await access_repository(desk, actor, repository.id)
    session, name = found.session, found.info.full_name
    try:
        ended = [pull async for pull in list_pulls(session, name, state="closed", since=period.since)]
        issues = [issue async for issue in list_issues(session, name, state="all", since=period.since)]
        return RepositoryActivity(
            info=found.info,
            period=period,
            merged=[pull for pull in ended if period.holds(pull.merged_at)],
            waiting=[pull async for pull in list_pulls(session, name) if not pull.draft],
            opened=[issue for issue in issues if period.holds(issue.created_at)],
            closed=[issue for issue in issues if period.holds(issue.closed_at)],
            failing=await _failing(found),
            releases=[each async for each in list_releases(session, name) if period.holds(each.published_at)],
        )
    except CallFailed as failure:
        raise problem_of(failure, f"{name} cannot be read") from None


async def _failing(found: RepositoryAccess) -> list[CheckRun] | None:
    checks = list_check_runs(found.session, found.info.full_name, found.info.default_branch)
    try:
        return [check async for check in checks if check.has_failed]
    except Refused:  # many tokens cannot see checks, and an empty repository has no branch
        return None
