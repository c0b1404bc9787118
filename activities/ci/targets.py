"""Finds the commit or the Actions run that a pull request's number, a ref or an address means."""

import contextlib
import re
from dataclasses import dataclass
from urllib.parse import unquote

from activities.repositories.access import RepositoryAccess
from infra.github import ci
from infra.github.history import resolve_commit
from infra.github.pulls import get_pull, list_pulls
from models.failures import Problem, Refused
from models.github.ci import Checks, WorkflowRun
from models.github.content import PullRequest
from models.github.types import GitHubCause

_ADDRESS = re.compile(r"(?:https?://[^/]+|[\w-]+(?:\.[\w-]+)+)/([\w-]+/[\w.-]+)/?([^?#]*).*", re.IGNORECASE)
_JOB = re.compile(r"(?:actions/runs/\d+/jobs?|runs)/(\d{1,18})\b")
_RUN = re.compile(r"actions/runs/(\d{1,18})\b")
_PULL = re.compile(r"(?:pulls?/|pr\s*#?|(?:[\w-]+/[\w.-]+)?#)(\d{1,9})(?:/.*)?", re.IGNORECASE)
_REF = re.compile(r"(?:commits?|tree)/(.+?)(?:/checks)?/?")
_NUMBER = re.compile(r"[0-9]{1,18}")


@dataclass(frozen=True)
class CiTarget:
    sha: str
    name: str
    run: WorkflowRun | None = None
    job_id: int | None = None


async def locate(access: RepositoryAccess, ref: str) -> CiTarget:
    """An empty `ref` means the default branch. Raises `Problem` if there is no such thing."""
    ref = ref.strip().strip("`'\"<>")
    try:
        return await _locate(access, ref)
    except Refused as refused:
        if refused.cause in (GitHubCause.NOT_FOUND, GitHubCause.INVALID):
            what = ref or "its default branch"
            raise Problem(f"{access.info.full_name} has no pull request, commit or run for {what}.") from None
        raise


async def checks_of(access: RepositoryAccess, target: CiTarget) -> Checks:
    session, name = access.session, access.info.full_name
    if target.job_id:
        return Checks(runs=((await ci.get_job(session, name, target.job_id)).check,))
    if target.run:
        return Checks(runs=tuple(await ci.checks_of_run(session, name, target.run)))
    return await ci.read_checks(session, name, target.sha)


async def open_pull_at(access: RepositoryAccess, sha: str) -> PullRequest | None:
    async for pull in list_pulls(access.session, access.info.full_name):
        if pull.head.sha == sha:
            return pull
    return None


async def _locate(access: RepositoryAccess, ref: str) -> CiTarget:
    if address := _ADDRESS.fullmatch(ref):
        if address[1].lower() not in access.repository.names:
            raise Problem(f"That address is of {address[1]}, not of {access.info.full_name}.")
        if job := _JOB.match(address[2]):
            found = await ci.get_job(access.session, access.info.full_name, int(job[1]))
            return await _run(access, found.run_id, found.id)
        if run := _RUN.match(address[2]):
            return await _run(access, int(run[1]))
        ref = unquote(path[1]) if (path := _REF.fullmatch(address[2])) else address[2]
    if pull := _PULL.fullmatch(ref):
        return await _pull(access, int(pull[1]))
    if _NUMBER.fullmatch(ref):
        with contextlib.suppress(Refused):  # a branch or a short SHA can be all digits too
            return await (_pull if len(ref) < 8 else _run)(access, int(ref))
    ref = ref or access.info.default_branch
    return CiTarget((await resolve_commit(access.session, access.info.full_name, ref)).sha, ref)


async def _pull(access: RepositoryAccess, number: int) -> CiTarget:
    return CiTarget((await get_pull(access.session, access.info.full_name, number)).head.sha, f"#{number}")


async def _run(access: RepositoryAccess, run_id: int, job_id: int | None = None) -> CiTarget:
    run = await ci.get_run(access.session, access.info.full_name, run_id)
    return CiTarget(run.head_sha, f"run {run.id} of {run.name}", run, job_id)
