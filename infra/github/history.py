"""Commits, their checks, and releases."""

from collections.abc import AsyncIterator
from datetime import datetime

from infra.github.client import GitHubSession
from infra.github.repositories import repository_path, segment
from models.failures import Refused
from models.github.content import CheckRun, Commit, Release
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


async def resolve_commit(session: GitHubSession, full_name: str, ref: str) -> str:
    """The full SHA of a branch, a tag or an abbreviated commit."""
    found = await session.get(
        f"{repository_path(full_name)}/commits", list[Commit], {"sha": ref, "per_page": 1}
    )
    if not found:
        raise Refused(GitHubCause.NOT_FOUND)
    return found[0].sha


def list_check_runs(session: GitHubSession, full_name: str, ref: str) -> AsyncIterator[CheckRun]:
    """The latest run of each check on a commit or branch."""
    path = f"{repository_path(full_name)}/commits/{segment(ref)}/check-runs"
    return session.pages(path, CheckRun, key="check_runs")


async def list_releases(session: GitHubSession, full_name: str) -> AsyncIterator[Release]:
    """Published ones only, since a token that can push is shown drafts too. Not in order of publication."""
    async for release in session.pages(f"{repository_path(full_name)}/releases", Release):
        if not release.draft:
            yield release
