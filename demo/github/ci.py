"""Actions runs with their jobs and logs, and commit statuses."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from demo.github.results import CheckRun
from demo.github.wire import Json, now, stamp

if TYPE_CHECKING:
    from demo.github.repository import Repository

FAILED_STEP = "Process completed with exit code 1."


@dataclass(eq=False, kw_only=True)
class Job(CheckRun):
    """A job is a check run too, under the same id, with no title and no summary."""

    run: WorkflowRun = field(repr=False)
    attempt: int
    step: str
    output: str = field(default="", repr=False)  # what the step printed
    flaky: bool = False  # it passes when it is run again
    log_expired: bool = False
    signature: str = ""  # of the address from which its log can be fetched

    @property
    def html_url(self) -> str:
        return f"{self.run.html_url}/job/{self.id}"

    @property
    def log(self) -> bytes:
        lines = [
            "Current runner version: '2.328.0'",
            "##[group]Run actions/checkout@v4",
            "##[endgroup]",
            f"Syncing repository: {self.repo.full_name}",
            f"##[group]{self.step}",
            f"\x1b[36;1m{self.step.removeprefix('Run ')}\x1b[0m",
            "shell: /usr/bin/bash -e {0}",
            "##[endgroup]",
            *self.output.removesuffix("\n").split("\n"),
            *([f"##[error]{FAILED_STEP}"] if self.conclusion == "failure" else []),
            "Post job cleanup.",
            "[command]/usr/bin/git version",
            "Cleaning up orphan processes",
        ]
        time = f"{self.completed_at or now():%Y-%m-%dT%H:%M:%S}.0000000Z"
        return "".join(f"{time} {line}\n" for line in lines).encode("utf-8-sig")

    def finish(self, conclusion: str | None, at: datetime | None = None) -> None:
        self.conclusion, self.completed_at = conclusion, (at or now()) if conclusion else None
        self.run.updated_at = at or now()
        if conclusion == "failure":
            self.annotate(".github", 1, FAILED_STEP)
        self.announce()

    def json(self) -> Json:
        return super().json() | {"app": {"slug": "github-actions"}}

    def job_json(self) -> Json:
        check = self.json()
        shared = ("id", "name", "head_sha", "status", "conclusion", "started_at", "completed_at", "html_url")
        steps = [
            {"name": "Set up job", "number": 1, "status": "completed", "conclusion": "success"},
            {"name": self.step, "number": 2, "status": check["status"], "conclusion": self.conclusion},
        ]
        about_run = {"run_id": self.run.id, "run_attempt": self.attempt, "workflow_name": self.run.name}
        return {name: check[name] for name in shared} | about_run | {"steps": steps}


@dataclass(eq=False, kw_only=True)
class WorkflowRun:
    repo: Repository = field(repr=False)
    id: int
    workflow_id: int
    name: str
    head_sha: str
    branch: str | None
    attempt: int = 1
    jobs: dict[str, Job] = field(default_factory=dict)  # the latest of each name
    updated_at: datetime = field(default_factory=now)

    @property
    def html_url(self) -> str:
        return f"{self.repo.html_url}/actions/runs/{self.id}"

    @property
    def conclusion(self) -> str | None:
        conclusions = {job.conclusion for job in self.jobs.values()}
        return None if None in conclusions else "failure" if "failure" in conclusions else "success"

    def start(self, name: str, step: str, at: datetime | None = None) -> Job:
        job = self.jobs[name] = Job(
            repo=self.repo,
            id=self.repo.github.next_id(),
            name=name,
            head_sha=self.head_sha,
            branch=self.branch,
            conclusion=None,
            summary="",
            completed_at=None,
            started_at=at or now(),
            run=self,
            attempt=self.attempt,
            step=step,
        )
        self.repo.check_runs.append(job)
        return job

    def rerun_failed(self) -> None:
        self.attempt += 1
        for job in [job for job in self.jobs.values() if job.conclusion == "failure"]:
            self.start(job.name, job.step).finish("success" if job.flaky else None)

    def json(self) -> Json:
        return {
            "id": self.id,
            "name": self.name,
            "workflow_id": self.workflow_id,
            "event": "push",
            "head_sha": self.head_sha,
            "head_branch": self.branch,
            "run_attempt": self.attempt,
            "status": "completed" if self.conclusion else "in_progress",
            "conclusion": self.conclusion,
            "html_url": self.html_url,
            "updated_at": stamp(self.updated_at),
        }


@dataclass(eq=False, kw_only=True)
class Status:
    id: int
    sha: str
    context: str
    state: str
    description: str
    target_url: str | None
    updated_at: datetime

    def json(self) -> Json:
        return {
            "id": self.id,
            "context": self.context,
            "state": self.state,
            "description": self.description or None,
            "target_url": self.target_url,
            "created_at": stamp(self.updated_at),
            "updated_at": stamp(self.updated_at),
        }


@dataclass(eq=False)
class Ci:
    """One repository's runs and statuses."""

    repo: Repository = field(repr=False)
    runs: list[WorkflowRun] = field(default_factory=list)
    statuses: list[Status] = field(default_factory=list)

    def job(self, ref: str, name: str, workflow: str, step: str, at: datetime | None) -> Job:
        """The job of this name that is running on the commit, or else a new one."""
        sha, branch = self.repo.locate(ref)
        earlier = [run for run in self.runs if run.name == workflow]
        run = next((run for run in earlier if run.head_sha == sha), None)
        if run is None:
            number = self.repo.github.next_id()
            workflow_id = earlier[0].workflow_id if earlier else number
            run = WorkflowRun(
                repo=self.repo, id=number, workflow_id=workflow_id, name=workflow, head_sha=sha, branch=branch
            )
            self.runs.append(run)
        running = run.jobs.get(name)
        return running if running and running.conclusion is None else run.start(name, step, at)

    def add_status(self, status: Status) -> None:
        self.statuses.append(status)
        tips, contains = self.repo.branches, self.repo.git.is_ancestor
        branches = [
            {"name": n, "commit": {"sha": tip}} for n, tip in tips.items() if contains(status.sha, tip)
        ]
        self.repo.announce("status", "ci[bot]", **status.json(), sha=status.sha, branches=branches[:10])

    def statuses_of(self, sha: str) -> list[Status]:
        return list({status.context: status for status in self.statuses if status.sha == sha}.values())

    def results_of(self, sha: str) -> dict[str, str]:
        """By name, whether each check run and status is a "success", a "failure" or "pending"."""
        words = {None: "pending", "pending": "pending", "failure": "failure", "error": "failure"}
        results = {run.name: run.conclusion for run in self.repo.check_runs if run.head_sha == sha}
        results |= {status.context: status.state for status in self.statuses_of(sha)}
        return {name: words.get(result, "success") for name, result in results.items()}
