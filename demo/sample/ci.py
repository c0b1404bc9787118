"""The sample project's CI. It runs the tests of each pushed commit, and reports them as an Actions job."""

import asyncio
import subprocess
import sys
import tempfile
from collections.abc import Awaitable, Callable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from demo.github import Repository
from demo.github.gitstore import NO_COMMIT

COMMAND = ("python3", "-m", "unittest", "discover", "-s", "tests")
WORKSPACE = "/home/runner/work/shop"


class TestRun(NamedTuple):
    passed: bool
    output: str


# Runs COMMAND with this folder at WORKSPACE. None if this machine has no sandbox.
SandboxedRun = Callable[[Path], Awaitable[TestRun | None]]


class SampleCi:
    """Only the sample's own commits run directly. A model may have written a later one."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._own = {push["after"]: datetime.fromisoformat(push["timestamp"]) for push in repo.activity}
        self._seen = set(self._own)

    async def test_own_commits(self) -> None:
        runs = await asyncio.gather(*(self._test(sha, _run_directly) for sha in self._own))
        for (sha, at), run in zip(self._own.items(), runs, strict=True):
            self._report(sha, run, at if run and run.passed else None)  # the failure is news

    async def watch(self, run_sandboxed: SandboxedRun) -> None:
        while True:
            sha = await self._repo.github.until(self._next_commit, None)
            self._seen.add(sha)
            self._report(sha, await self._test(sha, _run_directly if sha in self._own else run_sandboxed))

    def _next_commit(self) -> str | None:
        pushed = [
            push["after"] for push in self._repo.activity if push["after"] not in (NO_COMMIT, *self._seen)
        ]
        rerun = [run.head_sha for run in self._repo.ci.runs if run.conclusion is None]
        return next(iter([*pushed, *rerun]), None)

    async def _test(self, sha: str, run: SandboxedRun) -> TestRun | None:
        with tempfile.TemporaryDirectory(prefix="sample-ci-") as folder:
            files = Path(folder, "files")
            git = self._repo.git
            await asyncio.to_thread(git.run, "clone", "--quiet", "--shared", "--no-checkout", ".", str(files))
            await asyncio.to_thread(git.run, "-C", str(files), "checkout", "--quiet", "--detach", sha)
            return await run(files)

    def _report(self, sha: str, run: TestRun | None, at: datetime | None = None) -> None:
        is_rerun = any(each.head_sha == sha for each in self._repo.ci.runs)
        if run or is_rerun:
            job = self._repo.ci.job(sha, "test", "CI", f"Run {' '.join(COMMAND)}", at)
            passed, job.output = run or TestRun(False, "The demo's CI has no sandbox to run this commit in.")
            job.finish("success" if passed else "failure", at)


async def _run_directly(folder: Path) -> TestRun:
    command = [sys.executable, "-S", "-B", *COMMAND[1:]]
    done = await asyncio.to_thread(
        subprocess.run,
        command,
        cwd=folder,
        env={},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return TestRun(done.returncode == 0, done.stdout.replace(str(folder.resolve()), WORKSPACE))
