"""A commit's checks from all three of GitHub's sources, and the logs of those that failed."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator, Iterable, Sequence

from infra.github.client import GitHubSession
from infra.github.history import list_check_runs
from infra.github.repositories import repository_path, segment
from models.failures import NotSent, Refused
from models.github.ci import Annotation, Checks, CommitStatus, FailedCheck, Job, WorkflowRun
from models.github.content import CheckRun
from models.github.logs import EXCERPT_LENGTH, JobLog
from models.github.types import GitHubCause

LOG_BYTES_READ = 64 * 2**20
LOG_BYTES_KEPT = 4 * 2**20  # the last of those read
EXPLAINED = 5  # failed checks of one commit

_LOG_SECONDS = 40
_ANNOTATIONS = 10
_NO_LOG: dict[str, str] = {
    GitHubCause.FORBIDDEN: "The log cannot be read: the token needs the permission Actions (read).",
    GitHubCause.GONE: "The log has expired, or was deleted.",
}


async def read_checks(session: GitHubSession, full_name: str, sha: str) -> Checks:
    """Check runs and commit statuses. A fine-grained token gets Actions jobs instead of check runs."""
    hidden = []
    if (runs := await _unless_forbidden(list_check_runs(session, full_name, sha))) is None:
        runs = await _unless_forbidden(_list_job_checks(session, full_name, sha))
        hidden.append("check runs and Actions jobs" if runs is None else "check runs from outside Actions")
    if (statuses := await _unless_forbidden(_list_status_checks(session, full_name, sha))) is None:
        hidden.append("commit statuses")
    return Checks(runs=(*(runs or ()), *(statuses or ())), hidden=tuple(hidden))


async def failed_checks(session: GitHubSession, full_name: str, sha: str) -> list[FailedCheck]:
    """Every failed check of a commit. The first EXPLAINED come with their logs."""
    return await explain_failures(session, full_name, (await read_checks(session, full_name, sha)).failed)


def by_time(failed: Sequence[CheckRun]) -> list[CheckRun]:
    """The earliest is the likeliest cause: a job that only sums up the others fails last."""
    return sorted(
        failed, key=lambda check: (check.completed_at.timestamp() if check.completed_at else 0, check.id)
    )


async def explain_failures(
    session: GitHubSession, full_name: str, failed: Sequence[CheckRun]
) -> list[FailedCheck]:
    ordered = by_time(failed)
    explained = [await explain_failure(session, full_name, check) for check in ordered[:EXPLAINED]]
    unread = "Its log was not read, because so many checks failed."
    return explained + [
        FailedCheck(check=check, log_note=unread if check.is_job else "") for check in ordered[EXPLAINED:]
    ]


async def explain_failure(
    session: GitHubSession,
    full_name: str,
    check: CheckRun,
    *,
    length: int = EXCERPT_LENGTH,
    numbered: bool = True,
) -> FailedCheck:
    """Collects a failed check's annotations, failed step and log excerpt.

    Whatever GitHub refuses is left out, or named in `log_note`. Raises `NotSent` if it does not answer.
    """
    annotations = await _failure_annotations(session, full_name, check)
    if not check.is_job:
        return FailedCheck(check=check, annotations=annotations)
    step = excerpt = note = ""
    try:
        step = (await get_job(session, full_name, check.id)).failed_step
        log = await read_log(session, full_name, check.id)
    except Refused as refused:
        note = _NO_LOG.get(refused.cause, "GitHub has no log of it.")
    else:
        excerpt = await asyncio.to_thread(log.excerpt, length, numbered=numbered)
        note = "The log is too long, so its end was not read." if log.is_cut_short else ""
    annotations = tuple(each for each in annotations if each.line not in excerpt)
    return FailedCheck(check=check, step=step, annotations=annotations, excerpt=excerpt, log_note=note)


async def read_log(session: GitHubSession, full_name: str, job_id: int) -> JobLog:
    """The end of the log, within limits of size and time."""
    address = await session.download_address(f"{repository_path(full_name)}/actions/jobs/{job_id:d}/logs")
    chunks: deque[bytes] = deque()
    read = kept = dropped_lines = 0
    is_whole = False
    with contextlib.suppress(TimeoutError):
        download = contextlib.aclosing(session.github.transport.download(address))
        async with asyncio.timeout(_LOG_SECONDS), download as stream:
            async for chunk in stream:
                chunks.append(chunk)
                read, kept = read + len(chunk), kept + len(chunk)
                while kept - len(chunks[0]) >= LOG_BYTES_KEPT:
                    kept, dropped_lines = kept - len(chunks[0]), dropped_lines + chunks.popleft().count(b"\n")
                if read > LOG_BYTES_READ:
                    break
            else:
                is_whole = True
    if not (is_whole or read):
        raise NotSent(GitHubCause.UNREACHABLE)
    text = b"".join(chunks).decode(errors="replace")
    return await asyncio.to_thread(JobLog.parse, text, dropped_lines + 1, is_cut_short=not is_whole)


async def get_job(session: GitHubSession, full_name: str, job_id: int) -> Job:
    return await session.get(f"{repository_path(full_name)}/actions/jobs/{job_id:d}", Job)


async def get_run(session: GitHubSession, full_name: str, run_id: int) -> WorkflowRun:
    return await session.get(_run_path(full_name, run_id), WorkflowRun)


async def list_runs(session: GitHubSession, full_name: str, sha: str) -> list[WorkflowRun]:
    runs = session.pages(
        f"{repository_path(full_name)}/actions/runs", WorkflowRun, {"head_sha": sha}, key="workflow_runs"
    )
    return latest_runs([run async for run in runs])


def latest_runs(runs: Iterable[WorkflowRun]) -> list[WorkflowRun]:
    """A schedule runs a workflow on one commit again and again. Only its last run counts."""
    return list({(run.workflow_id, run.event): run for run in sorted(runs, key=lambda run: run.id)}.values())


async def checks_of_run(session: GitHubSession, full_name: str, run: WorkflowRun) -> list[CheckRun]:
    jobs = session.pages(f"{_run_path(full_name, run.id)}/jobs", Job, key="jobs")
    return [job.check async for job in jobs] or [run.check]


async def rerun_failed_jobs(session: GitHubSession, full_name: str, run_id: int) -> None:
    await session.write("POST", f"{_run_path(full_name, run_id)}/rerun-failed-jobs")


def _run_path(full_name: str, run_id: int) -> str:
    return f"{repository_path(full_name)}/actions/runs/{run_id:d}"


async def _list_job_checks(session: GitHubSession, full_name: str, sha: str) -> AsyncIterator[CheckRun]:
    for run in await list_runs(session, full_name, sha):
        for check in await checks_of_run(session, full_name, run):
            yield check


async def _list_status_checks(session: GitHubSession, full_name: str, sha: str) -> AsyncIterator[CheckRun]:
    path = f"{repository_path(full_name)}/commits/{segment(sha)}/status"
    async for status in session.pages(path, CommitStatus, key="statuses"):
        yield status.check_of(sha)


async def _unless_forbidden(checks: AsyncIterator[CheckRun]) -> list[CheckRun] | None:
    try:
        return [check async for check in checks]
    except Refused as refused:
        if refused.cause == GitHubCause.FORBIDDEN:
            return None
        raise


async def _failure_annotations(
    session: GitHubSession, full_name: str, check: CheckRun
) -> tuple[Annotation, ...]:
    if not check.output.annotations_count:
        return ()
    path = f"{repository_path(full_name)}/check-runs/{check.id:d}/annotations"
    try:
        found = await session.get(path, list[Annotation], {"per_page": 100})
    except Refused:
        return ()
    return tuple(each for each in found if each.annotation_level == "failure")[:_ANNOTATIONS]
