"""Model tools that read issues, pull requests, commits and releases. They say what they leave out."""

import contextlib
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from datetime import UTC, date, datetime, time
from functools import partial
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from activities.github import formatting
from activities.repositories.access import access_repository
from activities.repositories.errors import explain, problem_of
from activities.source.diff_sources import diff_sources
from activities.tools.tool import ToolOutput, ToolUse, tool
from infra.github import ci, comments, history, issues, pulls, reviews
from infra.github.client import GitHubSession
from infra.github.pull_status import list_pull_statuses
from infra.source.patch_lines import citing_note
from models.failures import CallFailed, Refused
from models.frozen import Frozen
from models.github.content import IssueOrPull, PullRequest
from models.github.pull_status import PullStatus
from models.text.shorten import paragraphs

T = TypeVar("T")

LISTED = 40
_RELEASES = 10
_SEARCHED = 1_000  # the latest issues or pull requests in which a query is looked for

Number = Annotated[int, Field(gt=0, lt=2**31)]


class InRepository(Frozen):
    repo: str = Field(description="owner/name")


class IssueFilter(InRepository):
    state: Literal["open", "closed", "all"] = Field("open", description="which ones")
    query: str = Field("", description="words in the title, text, labels or author")
    since: date | None = Field(None, description="changed on or after this day")


class IssueNumber(InRepository):
    number: Number = Field(description="of the issue or pull request")


class DiffArguments(IssueNumber):
    path: str = Field("", description="only this file or folder")


class Commits(InRepository):
    ref: str = Field("", description="a branch, tag or commit; empty means the default branch")
    since: date | None = Field(None, description="on or after this day")


@tool
async def list_issues(use: ToolUse, wanted: IssueFilter) -> str:
    """Lists GitHub issues, newest first."""
    async with _github(use, wanted) as (session, name):
        found = issues.list_issues(session, name, state=wanted.state, since=_midnight(wanted.since))
        chosen, note = await _search(found, wanted.query)
    return paragraphs(_listing(chosen, formatting.issue_line), note)


@tool
async def list_pull_requests(use: ToolUse, wanted: IssueFilter) -> str:
    """Lists pull requests with their review and CI state, latest change first."""
    async with _github(use, wanted) as (session, name):
        found = pulls.list_pulls(session, name, state=wanted.state, since=_midnight(wanted.since))
        chosen, note = await _search(found, wanted.query)
        shown = {pull.number for pull in chosen[:LISTED] if pull.state == "open"}
        try:
            statuses = await _statuses(session, name, shown, is_search=bool(wanted.query))
        except CallFailed as failure:
            statuses, note = {}, f"{note}[Review and CI state is unknown: {explain(failure.cause)}.]"
    return paragraphs(
        _listing(chosen, lambda pull: formatting.issue_line(pull, statuses.get(pull.number))), note
    )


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
async def read_pull_request_diff(use: ToolUse, wanted: DiffArguments) -> ToolOutput:
    """Reads what a pull request changes."""
    async with _github(use, wanted) as (session, name):
        pull = await pulls.get_pull(session, name, wanted.number)
        files = [file async for file in pulls.list_pull_files(session, name, wanted.number)]
        base = await _merge_base(session, name, pull)
    path = wanted.path.strip().removeprefix("./").strip("/")
    chosen = [file for file in files if not path or f"{file.filename}/".startswith(f"{path}/")]
    more = f"[GitHub lists only the first {len(files)} files.]" if len(files) >= pulls.LISTED_FILES else ""
    text, shown = formatting.numbered_patches(chosen)
    cite = partial(
        diff_sources,
        repository_url=pull.html_url.rpartition("/pull/")[0],
        head=pull.head.sha,
        base=base,
        ref=f"#{pull.number}",
    )
    sources = [
        s
        for file, lines in shown.items()
        for s in cite(lines, path=file.filename, old_path=file.previous_filename)
    ]
    note = citing_note(pull.head.sha, base) if base and sources else ""
    return ToolOutput(paragraphs(note, text, more), tuple(sources))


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
    access = await access_repository(use.desk, use.run.actor, wanted.repo)
    try:
        yield access.session, access.info.full_name
    except CallFailed as failure:
        raise problem_of(failure, "That cannot be read") from None


async def _first(items: AsyncIterator[T], count: int) -> list[T]:
    found = []
    async for item in items:
        found.append(item)
        if len(found) == count:
            break
    return found


async def _search(items: AsyncIterator[IssueOrPull], query: str) -> tuple[list[IssueOrPull], str]:
    """The items that match the query, and a note if not all were searched."""
    found = await _first(items, _SEARCHED if query else LISTED + 1)
    note = f"[Only the first {_SEARCHED} were searched.]" if len(found) == _SEARCHED else ""
    return [item for item in found if formatting.matches(item, query)], note


async def _statuses(
    session: GitHubSession, name: str, numbers: set[int], *, is_search: bool
) -> Mapping[int, PullStatus]:
    if not numbers:
        return {}
    most = _SEARCHED if is_search else LISTED
    found = await list_pull_statuses(session, name, lambda pull: pull.number in numbers, most=most)
    return {status.number: status for status in found}


def _listing(items: Sequence[T], show: Callable[[T], str], limit: int = LISTED) -> str:
    more = [f"[Only the first {limit} are shown; there are more.]"] if len(items) > limit else []
    return "\n".join([*map(show, items[:limit]), *more]) or "None."


async def _checks(session: GitHubSession, name: str, sha: str) -> str:
    """A commit's checks as text, or the reason why GitHub refused them."""
    try:
        return formatting.all_checks(await ci.read_checks(session, name, sha))
    except Refused as refused:
        return f"Unknown: {explain(refused.cause)}."


async def _merge_base(session: GitHubSession, name: str, pull: PullRequest) -> str | None:
    """The commit that the diff's removed lines are from. Without it, they cannot be cited."""
    try:
        return (await history.compare(session, name, pull.base.sha, pull.head.sha)).merge_base_commit.sha
    except Refused:
        return None


def _midnight(day: date | None) -> datetime | None:
    return datetime.combine(day, time(), UTC) if day else None


TOOLS = [list_issues, list_pull_requests, read_issue, read_pull_request_diff, list_commits, list_releases]
