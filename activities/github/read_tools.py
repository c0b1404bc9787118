"""Model tools that read issues, pull requests, commits and releases. They say what they leave out."""

import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from datetime import UTC, date, datetime, time
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from activities.github import formatting
from activities.repositories.access import access_repository
from activities.repositories.errors import explain, problem_of
from activities.tools.tool import ToolUse, tool
from infra.github import comments, history, issues, pulls, reviews
from infra.github.client import GitHubSession
from models.failures import CallFailed, Refused
from models.frozen import Frozen
from models.github.content import IssueOrPull
from models.text.shorten import paragraphs

T = TypeVar("T")

LISTED = 40
_RELEASES = 10
_SEARCHED = 1_000  # the latest issues or pull requests in which a query is looked for

Number = Annotated[int, Field(gt=0, lt=2**31)]


class InRepository(Frozen):
    repo: str = Field(description="owner/name")


class IssueFilter(InRepository):
    state: Literal["open", "closed", "all"] = "open"
    query: str = Field("", description="words that the title, text, labels or author must hold")
    since: date | None = Field(None, description="changed on or after this day")


class IssueNumber(InRepository):
    number: Number


class DiffArguments(IssueNumber):
    path: str = Field("", description="only this file or folder")


class Commits(InRepository):
    ref: str = Field("", description="a branch, tag or commit; empty means the default branch")
    since: date | None = None


@tool
async def list_issues(use: ToolUse, wanted: IssueFilter) -> str:
    """Lists GitHub issues, newest first."""
    async with _github(use, wanted) as (session, name):
        found = issues.list_issues(session, name, state=wanted.state, since=_midnight(wanted.since))
        return await _tickets(found, wanted.query)


@tool
async def list_pull_requests(use: ToolUse, wanted: IssueFilter) -> str:
    """Lists pull requests, latest change first."""
    async with _github(use, wanted) as (session, name):
        found = pulls.list_pulls(session, name, state=wanted.state, since=_midnight(wanted.since))
        return await _tickets(found, wanted.query)


@tool
async def read_issue(use: ToolUse, wanted: IssueNumber) -> str:
    """Reads an issue or a pull request: its discussion, and any reviews, checks and changed files."""
    async with _github(use, wanted) as (session, name):
        issue = await issues.get_issue(session, name, wanted.number)
        said = [comment async for comment in comments.list_comments(session, name, issue.number)]
        if not issue.is_pull:
            return paragraphs(formatting.issue_text(issue), formatting.discussion(said))
        pull = await pulls.get_pull(session, name, issue.number)
        verdicts = [review async for review in reviews.list_reviews(session, name, pull.number)]
        inline = [comment async for comment in reviews.list_review_comments(session, name, pull.number)]
        files = await _first(pulls.list_pull_files(session, name, pull.number), LISTED + 1)
        return paragraphs(
            formatting.issue_text(pull),
            f"Checks on {pull.head.sha[:12]}:\n{await _checks(session, name, pull.head.sha)}",
            f"Changed files:\n{_listing(files, formatting.file_line)}",
            formatting.discussion([*said, *verdicts, *inline]),
        )


@tool
async def read_pull_request_diff(use: ToolUse, wanted: DiffArguments) -> str:
    """Reads what a pull request changes."""
    async with _github(use, wanted) as (session, name):
        files = [file async for file in pulls.list_pull_files(session, name, wanted.number)]
    path = wanted.path.strip().removeprefix("./").strip("/")
    chosen = [file for file in files if not path or f"{file.filename}/".startswith(f"{path}/")]
    more = f"[GitHub lists only the first {len(files)} files.]" if len(files) >= pulls.LISTED_FILES else ""
    return paragraphs(formatting.patches(chosen), more)


@tool
async def list_commits(use: ToolUse, wanted: Commits) -> str:
    """Lists the latest commits, and the checks on the newest of them."""
    async with _github(use, wanted) as (session, name):
        ref = wanted.ref.strip() or None
        commits = history.list_commits(session, name, ref=ref, since=_midnight(wanted.since))
        found = await _first(commits, LISTED + 1)
        if not found:
            return "None."
        checks = await _checks(session, name, found[0].sha)
    return paragraphs(_listing(found, formatting.commit_line), f"Checks on {found[0].sha[:12]}:\n{checks}")


@tool
async def list_releases(use: ToolUse, wanted: InRepository) -> str:
    """Lists published releases with their notes, newest first."""
    async with _github(use, wanted) as (session, name):
        found = await _first(history.list_releases(session, name), _RELEASES + 1)
    return _listing(found, formatting.release, _RELEASES)


@contextlib.asynccontextmanager
async def _github(use: ToolUse, wanted: InRepository) -> AsyncIterator[tuple[GitHubSession, str]]:
    reach = await access_repository(use.desk, use.run.actor, wanted.repo)
    try:
        yield reach.session, reach.info.full_name
    except CallFailed as failure:
        raise problem_of(failure, "That cannot be read") from None


async def _first(items: AsyncIterator[T], count: int) -> list[T]:
    found = []
    async for item in items:
        found.append(item)
        if len(found) == count:
            break
    return found


async def _tickets(tickets: AsyncIterator[IssueOrPull], query: str) -> str:
    found = await _first(tickets, _SEARCHED if query else LISTED + 1)
    listed = _listing(
        [ticket for ticket in found if formatting.matches(ticket, query)], formatting.issue_line
    )
    return paragraphs(
        listed, f"[Only the first {_SEARCHED} were searched.]" if len(found) == _SEARCHED else ""
    )


def _listing(items: Sequence[T], show: Callable[[T], str], limit: int = LISTED) -> str:
    more = [f"[Only the first {limit} are shown; there are more.]"] if len(items) > limit else []
    return "\n".join([*map(show, items[:limit]), *more]) or "None."


async def _checks(session: GitHubSession, name: str, ref: str) -> str:
    """A token can lack this one permission, which should not hide the rest."""
    try:
        runs = [run async for run in history.list_check_runs(session, name, ref)]
    except Refused as refused:
        return f"Unknown: {explain(refused.cause)}."
    return formatting.checks(runs)


def _midnight(day: date | None) -> datetime | None:
    return datetime.combine(day, time(), UTC) if day else None


TOOLS = [list_issues, list_pull_requests, read_issue, read_pull_request_diff, list_commits, list_releases]
