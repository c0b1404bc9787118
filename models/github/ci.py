"""CI results: Actions runs and jobs, commit statuses, and the explanation of a failed check."""

from datetime import datetime
from enum import StrEnum

from models.frozen import Frozen
from models.github.content import ACTIONS, CheckOutput, CheckRun, GitHubData, Text
from models.text.shorten import cut, cut_line

_FAILED = ("failure", "timed_out", "startup_failure")
_OUTPUT_SHOWN = 2_000


class CheckState(StrEnum):
    """All of a commit's checks in one word."""

    PASSING = "passing"
    FAILING = "failing"
    PENDING = "pending"
    NONE = "none"
    UNKNOWN = "unknown"  # the token may not read them


class Step(GitHubData):
    name: Text
    conclusion: str | None = None


class Job(GitHubData):
    id: int
    run_id: int
    name: Text
    head_sha: str
    status: str
    conclusion: str | None = None
    html_url: Text = ""
    started_at: datetime | None = None
    completed_at: datetime | None = None
    steps: tuple[Step, ...] = ()

    @property
    def check(self) -> CheckRun:
        return CheckRun(**self.model_dump(exclude={"run_id", "steps"}), app=ACTIONS)

    @property
    def failed_step(self) -> str:
        return next((step.name for step in self.steps if step.conclusion in _FAILED), "")


class WorkflowRun(GitHubData):
    id: int
    name: Text = ""
    workflow_id: int
    event: str
    head_sha: str
    run_attempt: int = 1
    status: str = ""
    conclusion: str | None = None
    html_url: str
    updated_at: datetime

    @property
    def check(self) -> CheckRun:
        """The run as a single check, for one without jobs, such as one whose workflow file is invalid."""
        facts = self.model_dump(include={"id", "name", "head_sha", "status", "conclusion", "html_url"})
        return CheckRun(**facts, completed_at=self.updated_at if self.conclusion else None)

    @property
    def has_failed(self) -> bool:
        return self.conclusion in _FAILED


class CommitStatus(GitHubData):
    """What Jenkins and other outside systems report instead of a check run."""

    id: int
    context: Text
    state: str
    description: Text = ""
    target_url: Text = ""
    updated_at: datetime

    def check_of(self, sha: str) -> CheckRun:
        conclusion = {"success": "success", "failure": "failure", "error": "failure"}.get(self.state)
        return CheckRun(
            id=self.id,
            name=self.context,
            head_sha=sha,
            status="completed" if conclusion else "in_progress",
            conclusion=conclusion,
            html_url=self.target_url,
            started_at=self.updated_at,
            completed_at=self.updated_at if conclusion else None,
            output=CheckOutput(summary=self.description),
        )


class Annotation(GitHubData):
    path: Text
    start_line: int
    annotation_level: str = ""
    message: Text = ""

    @property
    def line(self) -> str:
        # Actions files a message about the whole job under the path ".github".
        place = "" if self.path == ".github" else f"{self.path}:{self.start_line}: "
        return place + cut_line(self.message, 300)


class Checks(Frozen):
    """The latest result of each check on one commit."""

    runs: tuple[CheckRun, ...] = ()
    hidden: tuple[str, ...] = ()  # the kinds that the token may not read, in words

    @property
    def failed(self) -> list[CheckRun]:
        return [run for run in self.runs if run.has_failed]

    @property
    def state(self) -> CheckState:
        if self.failed:
            return CheckState.FAILING
        if any(run.is_pending for run in self.runs):
            return CheckState.PENDING
        return CheckState.PASSING if self.runs else CheckState.UNKNOWN if self.hidden else CheckState.NONE


class FailedCheck(Frozen):
    """A failed check with its evidence. Whoever can run CI controls this text."""

    check: CheckRun
    step: str = ""
    annotations: tuple[Annotation, ...] = ()
    excerpt: str = ""
    log_note: str = ""  # why the log is missing or incomplete

    @property
    def output(self) -> str:
        output = self.check.output
        return cut("\n".join(filter(None, [output.title, output.summary, output.text])), _OUTPUT_SHOWN)

    @property
    def report(self) -> str:
        """All of the evidence, as plain text."""
        parts = [
            f"Failed step: {self.step}" if self.step else "",
            self.output,
            *(annotation.line for annotation in self.annotations),
            self.excerpt,
            self.log_note,
        ]
        return "\n".join(filter(None, parts)) or "It reported no details."
