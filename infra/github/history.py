"""Commits, their check runs, pushes, and releases."""

from collections.abc import AsyncIterator
from datetime import datetime

from infra.github.client import GitHubSession
from infra.github.repositories import repository_path, segment
from models.failures import Refused
from models.github.content import CheckRun, Commit, Comparison, Push, Release
from models.github.types import GitHubCause


async def list_commits(
    session: GitHubSession, full_name: str, *, ref: str | None = None, since: datetime | None = None
) -> AsyncIterator[Commit]:
    """Newest first."""
    query = {"sha": ref, "since": since}
    try:
        async for commit in session.pages(f"{repository_path(full_name)}/commits", Commit, query):
            yield commit
    except Refused as refused:
        if refused.cause != GitHubCause.INVALID:  # GitHub's 409 for a repository with no commit
            raise


async def compare(session: GitHubSession, full_name: str, base: str, head: str) -> Comparison:
    path = f"{repository_path(full_name)}/compare/{segment(base)}...{segment(head)}"
    return await session.get(path, Comparison, {"per_page": 1, "page": 2})  # only page 1 holds the diff


async def list_direct_pushes(
    session: GitHubSession, full_name: str, branch: str, since: datetime
) -> AsyncIterator[Push]:
    """The pushes to a branch that came through no pull request, newest first."""
    async for push in session.pages(f"{repository_path(full_name)}/activity", Push, {"ref": branch}):
        if push.timestamp < since:
            return
        if push.activity_type in ("push", "force_push"):
            yield push


async def resolve_commit(session: GitHubSession, full_name: str, ref: str) -> Commit:
    """The commit of a branch, a tag or an abbreviated SHA."""
    found = await session.get(
        f"{repository_path(full_name)}/commits", list[Commit], {"sha": ref, "per_page": 1}
    )
    if not found:
        raise Refused(GitHubCause.NOT_FOUND)
    return found[0]


def list_check_runs(session: GitHubSession, full_name: str, ref: str) -> AsyncIterator[CheckRun]:
    """The latest run of each check on a commit or branch."""
    path = f"{repository_path(full_name)}/commits/{segment(ref)}/check-runs"
    return session.pages(path, CheckRun, key="check_runs")


async def list_releases(session: GitHubSession, full_name: str) -> AsyncIterator[Release]:
    """The published releases, without the drafts that a writer's token sees. Not in order of publication."""
    async for release in session.pages(f"{repository_path(full_name)}/releases", Release):
        if not release.draft:
            yield release
