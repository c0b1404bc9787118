"""Polls the checks of a repository's commits, each page under its own ETag."""

import contextlib
import itertools
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime, timedelta
from typing import TypeVar

from infra.github.ci import checks_of_run, latest_runs
from infra.github.client import PAGE_SIZE, Query
from infra.github.conditional import ConditionalReader, Skipped
from models.failures import Refused
from models.github.ci import CommitStatus, WorkflowRun
from models.github.content import CheckRun
from models.github.events import SeenPage, WatchedCommit

T = TypeVar("T")

QUIET_AFTER = timedelta(hours=1)
# A new installation token, every 40 minutes, voids all ETags. This bounds what quiet commits then cost.
QUIET_PAGES = 12


def commits_to_read(watched: Mapping[str, WatchedCommit], now: datetime) -> list[str]:
    """The commits to poll: all new or active ones, and some quiet ones, those with unsettled checks first."""

    def urgency(sha: str) -> tuple[bool, datetime]:
        return any(page.is_unsettled for page in watched[sha].pages.values()), watched[sha].active_at

    chosen, pages_left = [], QUIET_PAGES
    for sha in sorted(watched, key=urgency, reverse=True):
        cost = len(watched[sha].pages) if now - watched[sha].active_at > QUIET_AFTER else 0
        if cost <= pages_left:
            chosen.append(sha)
            pages_left -= cost
    return chosen


class CommitPoll:
    """One look at one commit's checks."""

    def __init__(self, reader: ConditionalReader, full_name: str, sha: str, last: WatchedCommit) -> None:
        self._reader, self._full_name, self._sha, self._last = reader, full_name, sha, last
        self._pages: dict[str, SeenPage] = {}
        self._checks: list[CheckRun] = []

    async def run(self, since: datetime) -> tuple[list[CheckRun], WatchedCommit]:
        """The checks on the pages that changed."""
        sha = self._sha

        async def as_they_are(runs: list[CheckRun]) -> list[CheckRun]:
            return runs

        async def of_statuses(statuses: list[CommitStatus]) -> list[CheckRun]:
            return [status.check_of(sha) for status in statuses]

        async def of_runs(runs: list[WorkflowRun]) -> list[CheckRun]:
            return [check for run in latest_runs(runs) for check in await self._jobs(run, since)]

        try:
            await self._read(f"/commits/{sha}/check-runs", {}, "check_runs", CheckRun, as_they_are)
        except Skipped:  # a fine-grained token cannot read check runs
            with contextlib.suppress(Skipped):
                await self._read("/actions/runs", {"head_sha": sha}, "workflow_runs", WorkflowRun, of_runs)
        with contextlib.suppress(Skipped):
            await self._read(f"/commits/{sha}/status", {}, "statuses", CommitStatus, of_statuses)
        times = [time for check in self._checks for time in (check.started_at, check.completed_at) if time]
        return self._checks, WatchedCommit(active_at=max([self._last.active_at, *times]), pages=self._pages)

    async def _jobs(self, run: WorkflowRun, since: datetime) -> list[CheckRun]:
        """The run's jobs as checks. For a run older than `since`, just the run itself, to save requests."""
        with contextlib.suppress(Refused):
            if run.updated_at >= since:
                return await checks_of_run(self._reader.session, self._full_name, run)
        return [run.check]

    async def _read(
        self,
        path: str,
        query: Query,
        key: str,
        item: type[T],
        convert: Callable[[list[T]], Awaitable[list[CheckRun]]],
    ) -> None:
        for number in itertools.count(1):
            name, paged = f"{key}:{number}", {**query, "per_page": PAGE_SIZE, "page": number}
            seen, shape = self._last.pages.get(name), list[item]  # type: ignore[valid-type]
            etag = seen.etag if seen else None
            if page := await self._reader.get(path, shape, etag, paged, key=key, permission=key):
                checks = await convert(page.value)
                is_unsettled = any(check.has_failed or check.is_pending for check in checks)
                seen = SeenPage(etag=page.etag, has_next=page.has_more_pages, is_unsettled=is_unsettled)
                self._checks += checks
            if seen:
                self._pages[name] = seen
            if not (seen and seen.has_next):
                return
