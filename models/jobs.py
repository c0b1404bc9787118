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
    REVIEW = "review"
    TASK = "task"
    UPDATE = "update"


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
    nudges: int = 0  # since the last check


class WorkerHeartbeat(SQLModel, table=True):
    __tablename__ = "workers"

    process: str = Field(primary_key=True)  # pid@host
    queue: Queue = choice(Queue, primary_key=True)
    seen_at: datetime
