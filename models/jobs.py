"""A job is the promise, kept in PostgreSQL, that a workflow runs to its end."""

from datetime import datetime, timedelta
from enum import StrEnum
from uuid import UUID

from sqlmodel import Field, SQLModel

from models.rows import choice, now

# A worker that is silent for this long is taken for dead, and its work goes to another.
LONGEST_SILENCE = timedelta(seconds=9)
# A local activity whose next attempt is further off than this leaves it to a timer, and so to any worker.
LONGEST_LOCAL_RETRY = timedelta(seconds=1)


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
