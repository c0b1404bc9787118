"""Jobs, which record that a workflow must run to its end, and the heartbeats of the workers that run them."""

from datetime import datetime, timedelta
from enum import StrEnum
from uuid import UUID

from sqlmodel import Field, SQLModel

from models.rows import choice, now

# A worker that is silent for this long is taken for dead, and its work goes to another.
LONGEST_SILENCE = timedelta(seconds=9)
# A local activity whose next attempt is further off than this leaves it to a timer, and so to any worker.
LONGEST_LOCAL_RETRY = timedelta(seconds=1)
NUDGE_SIGNAL = "nudge"
# A search attribute, and two of its values. The others are the states of each kind's own row.
OUTCOME_ATTRIBUTE = "WorkOutcome"
PENDING, DONE = "pending", "done"


class JobKind(StrEnum):
    """The workflows' names, as stored in `jobs` and in Temporal's histories."""

    APPROVAL = "approval"
    CHAT = "chat"
    DELIVERY = "delivery"
    GITHUB_REPOSITORY = "github_repository"
    GITHUB_SIGN_IN = "github_sign_in"
    GITHUB_SYNC = "github_sync"
    MEMORY = "memory"
    OCCURRENCE = "occurrence"
    OPENCODE_CARD = "opencode_card"
    OPENCODE_ERRAND = "opencode_errand"
    OPENCODE_TURN = "opencode_turn"
    PROBE = "probe"  # it has no row in `jobs`
    REVIEW = "review"
    TASK = "task"
    UPDATE = "update"


# What an operator calls the work, where that is not the workflow's name.
_LABELS: dict[str, str] = {
    JobKind.CHAT: "question",
    JobKind.GITHUB_REPOSITORY: "github_events",
    JobKind.OCCURRENCE: "recap",  # an automation's occurrence names its own kind
    JobKind.OPENCODE_ERRAND: "opencode_command",
    JobKind.UPDATE: "command",
}
# Each workflow's page in the panel, below its workspace's.
_PAGES: dict[str, str] = {
    JobKind.APPROVAL: "approvals/{}",
    JobKind.CHAT: "runs/{}",
    JobKind.GITHUB_REPOSITORY: "repositories",
    JobKind.OCCURRENCE: "automations",
    JobKind.OPENCODE_TURN: "opencode/turns/{}",
    JobKind.REVIEW: "reviews",
    JobKind.TASK: "tasks/{}",
}


class Queue(StrEnum):
    """Long work has its own task queue, so that it never stands in front of a chat."""

    CHAT = "chat"
    CODING = "coding"


def workflow_id(workflow: str, subject_id: UUID) -> str:
    return f"{workflow}-{subject_id}"


class Job(SQLModel, table=True):
    __tablename__ = "jobs"

    id: str = Field(primary_key=True)  # the workflow's id
    workflow: str
    subject_id: UUID
    workspace_id: UUID | None = None
    queue: Queue = choice(Queue)
    created_at: datetime = Field(default_factory=now)
    check_at: datetime = Field(index=True)
    work_kind: str | None = None
    nudges: int = 0
    nudges_sent: int = 0  # how many of them the workflow is known to have got
    failures: int = 0  # of its workflow, in quick succession
    parked_at: datetime | None = None  # it kept failing, so it is no longer restarted

    @property
    def has_unsent_nudge(self) -> bool:
        return self.nudges > self.nudges_sent

    @property
    def label(self) -> str:
        return self.work_kind or _LABELS.get(self.workflow, self.workflow)

    @property
    def summary(self) -> str:
        words = self.label.replace("_", " ").capitalize()
        return words.replace("Github", "GitHub").replace("Opencode", "OpenCode")

    @property
    def panel_path(self) -> str:
        if self.workspace_id is None:
            return "/admin"
        page = _PAGES.get(self.workflow, "").format(self.subject_id)
        return f"/admin/workspaces/{self.workspace_id}/{page}".rstrip("/")


class WorkerHeartbeat(SQLModel, table=True):
    __tablename__ = "workers"

    process: str = Field(primary_key=True)  # pid@host
    queue: Queue = choice(Queue, primary_key=True)
    seen_at: datetime
