"""Pull requests and what they change."""

from collections.abc import AsyncIterator
from datetime import datetime

from infra.github.client import GitHubSession
from infra.github.issues import State
from infra.github.repositories import repository_path
from models.github.content import ChangedFile, PullRequest
from models.github.types import Published

LISTED_FILES = 3_000


def pull_path(full_name: str, number: int) -> str:
    return f"{repository_path(full_name)}/pulls/{number:d}"


async def create_pull(
    session: GitHubSession, full_name: str, *, head: str, base: str, title: str, body: str, draft: bool = True
) -> Published:
    """Opens a pull request.

    Refused as INVALID if the branch has an open one or no new commits, or the plan has no drafts.
    """
    request = {"head": head, "base": base, "title": title, "body": body, "draft": draft}
    pull = (await session.write("POST", f"{repository_path(full_name)}/pulls", request)).parse(PullRequest)
    return pull.published


async def find_pull(session: GitHubSession, full_name: str, head: str) -> PullRequest | None:
    """The newest pull request, open or not, from this branch of the repository itself: never a fork's."""
    query = {"head": f"{full_name.split('/')[0]}:{head}", "state": "all"}
    pulls = session.pages(f"{repository_path(full_name)}/pulls", PullRequest, query)
    own = [pull async for pull in pulls if pull.head.ref == head and not pull.is_from_fork]
    return max(own, key=lambda pull: pull.number, default=None)


async def get_pull(session: GitHubSession, full_name: str, number: int) -> PullRequest:
    return await session.get(pull_path(full_name, number), PullRequest)


async def list_pulls(
    session: GitHubSession, full_name: str, *, state: State = "open", since: datetime | None = None
) -> AsyncIterator[PullRequest]:
    """Pull requests changed at or after `since`, latest change first. Paging stops at the first older one."""
    query = {"state": state, "sort": "updated", "direction": "desc"}
    seen = set()
    async for pull in session.pages(f"{repository_path(full_name)}/pulls", PullRequest, query):
        if since and pull.updated_at < since.replace(microsecond=0):
            return
        if pull.id not in seen:
            seen.add(pull.id)
            yield pull


def list_pull_files(session: GitHubSession, full_name: str, number: int) -> AsyncIterator[ChangedFile]:
    """The changed files, at most LISTED_FILES. A binary or very large change has no `patch`."""
    return session.pages(f"{pull_path(full_name, number)}/files", ChangedFile)
