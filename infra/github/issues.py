"""Issues. They are found in the list, because GitHub's search index lags behind a write."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Literal

from infra.github.client import GitHubSession
from infra.github.markers import CLOCK_SKEW, find_marked
from infra.github.repositories import repository_path
from models.github.content import Issue
from models.github.types import Published

State = Literal["open", "closed", "all"]


async def create_issue(session: GitHubSession, full_name: str, title: str, body: str) -> Published:
    path = f"{repository_path(full_name)}/issues"
    issue = (await session.write("POST", path, {"title": title, "body": body})).parse(Issue)
    return issue.published


async def find_issue(
    session: GitHubSession, full_name: str, marker: str, since: datetime
) -> Published | None:
    issues = list_issues(session, full_name, state="all", since=since - CLOCK_SKEW)
    issue = await find_marked(session, issues, marker)
    return issue.published if issue else None


async def get_issue(session: GitHubSession, full_name: str, number: int) -> Issue:
    """An issue, or the issue side of a pull request."""
    return await session.get(f"{repository_path(full_name)}/issues/{number:d}", Issue)


async def list_issues(
    session: GitHubSession,
    full_name: str,
    *,
    state: State = "open",
    since: datetime | None = None,
    assignee: str | None = None,
) -> AsyncIterator[Issue]:
    """Issues changed at or after `since`, newest first, without the pull requests that GitHub mixes in."""
    # In order of creation, a change during the walk can repeat an issue but never hide one.
    query = {"state": state, "since": since, "sort": "created", "assignee": assignee}
    seen = set()
    async for issue in session.pages(f"{repository_path(full_name)}/issues", Issue, query):
        if not issue.is_pull and issue.id not in seen:
            seen.add(issue.id)
            yield issue
