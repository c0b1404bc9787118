"""Actions runs, jobs, logs and annotations. A log is behind a redirect to storage that takes no token."""

import secrets

from aiohttp import web

from demo.github.ci import Job, WorkflowRun
from demo.github.results import CheckRun
from demo.github.routing import NUMBER, REPO, Call, Routes
from demo.github.wire import ApiError, not_found

RUN = f"{REPO}/actions/runs/{NUMBER}"
JOB = f"{REPO}/actions/jobs/{NUMBER}"

routes = Routes()


def _run(call: Call) -> WorkflowRun:
    for run in call.repo.ci.runs:
        if run.id == call.number():
            return run
    raise not_found()


def _check(call: Call) -> CheckRun:
    for check in call.repo.check_runs:
        if check.id == call.number():
            return check
    raise not_found()


def _job(call: Call) -> Job:
    if isinstance(job := _check(call), Job):
        return job
    raise not_found()


@routes("GET", REPO + "/actions/runs", needs="actions:read")
def list_workflow_runs(call: Call) -> web.Response:
    runs = [run for run in reversed(call.repo.ci.runs) if call.query("head_sha") in ("", run.head_sha)]
    return call.page(runs, WorkflowRun.json, key="workflow_runs")


@routes("GET", RUN, needs="actions:read")
def get_workflow_run(call: Call) -> web.Response:
    return call.reply(_run(call).json())


@routes("GET", RUN + "/jobs", needs="actions:read")
def list_jobs(call: Call) -> web.Response:
    return call.page(list(_run(call).jobs.values()), Job.job_json, key="jobs")


@routes("POST", RUN + "/rerun-failed-jobs", needs="actions:write")
def rerun_failed_jobs(call: Call) -> web.Response:
    run = _run(call)
    if run.conclusion != "failure":
        why = "is already running" if run.conclusion is None else "cannot be retried"
        raise ApiError(403, f"This workflow {why}")
    run.rerun_failed()
    return call.reply({}, 201)


@routes("GET", JOB, needs="actions:read")
def get_job(call: Call) -> web.Response:
    return call.reply(_job(call).job_json())


@routes("GET", JOB + "/logs", needs="actions:read")
def locate_job_log(call: Call) -> web.Response:
    job = _job(call)
    if job.log_expired:
        raise ApiError(410, "Gone")
    job.signature = job.signature or secrets.token_hex(16)
    return web.Response(status=302, headers={"Location": f"{call.github.url}/_logs?sig={job.signature}"})


@routes("GET", "/_logs")
def download_job_log(call: Call) -> web.Response:
    if "Authorization" in call.request.headers:
        return web.Response(status=401, text="InvalidAuthenticationInfo")
    for repo in call.github.repositories:
        for job in repo.check_runs:
            if isinstance(job, Job) and job.signature and job.signature == call.query("sig"):
                return web.Response(body=job.log, content_type="text/plain")
    return web.Response(status=404, text="BlobNotFound")


@routes("GET", f"{REPO}/check-runs/{NUMBER}/annotations", needs="checks:read")
def list_annotations(call: Call) -> web.Response:
    return call.page(_check(call).annotations, dict)
