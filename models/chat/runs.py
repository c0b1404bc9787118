"""A run is one request to the assistant, from its question to its answer or notice."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import Index, UniqueConstraint, text
from sqlmodel import Field

from models.chat.citations import Source
from models.chat.threads import Message
from models.providers.completions import Turn
from models.rows import ActorRow, TenantRow, big, choice, document, parent, prose, sequence

# Queries spell it the same way: a prepared plan cannot match a parameter against a partial index.
UNBATCHED = "state = 'answered' AND batch_id IS NULL"


class RunState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    ANSWERED = "answered"
    FAILED = "failed"
    CANCELLED = "cancelled"


class RunCause(StrEnum):
    TIMEOUT = "run_timeout"
    STOPPED = "run_stopped"
    NO_MODEL = "run_no_model"
    EMPTY_ANSWER = "run_empty_answer"
    CIRCLING = "run_circling"
    INTERNAL = "run_internal"


class Run(ActorRow, table=True):
    __tablename__ = "runs"
    __table_args__ = (
        Index("ix_runs_open", "chat_id", "seq", postgresql_where=text("ended_at IS NULL")),
        Index("ix_runs_unbatched", "ended_at", postgresql_where=text(UNBATCHED)),
        Index(None, "chat_id", "topic_id", "created_at"),
        Index(None, "thread_id", "seq"),
        Index("ix_runs_newest", "workspace_id", "id"),
        Index("ix_runs_by_state", "workspace_id", "state", "id"),
        Index("ix_runs_by_person", "user_id", "workspace_id", "id"),
        Index(None, "workspace_id", "created_at"),
    )

    workspace_id: UUID = parent("workspaces", index=False)
    seq: int = sequence()
    thread_id: UUID = parent("threads", index=False)
    question_id: UUID = parent("messages")
    answer_id: UUID | None = Field(default=None, foreign_key="messages.id", ondelete="SET NULL", index=True)
    reply_to: int | None = big(default=None)
    retry_of: UUID | None = Field(default=None, unique=True)
    state: RunState = choice(RunState, default=RunState.QUEUED)
    step: int = 0  # the model calls whose tools have all returned
    cause: str | None = None
    final_only: bool = False  # nobody is waiting for it, so it shows no draft and no typing
    has_pieces: bool = False  # its question came in several messages, or with files
    gather_until: datetime | None = None  # more pieces of its question may come until then
    deadline: datetime | None = None
    ended_at: datetime | None = None
    # The model's calls of tools, without its reasoning, for the prompts of the thread's later runs.
    calls: tuple[Turn, ...] = document(tuple[Turn, ...], default=())
    overflows: tuple[int, ...] = document(tuple[int, ...], default=())  # the steps refused as too long
    # The steps whose first reply was unusable.
    second_tries: tuple[int, ...] = document(
        tuple[int, ...], default=(), sa_column_kwargs={"server_default": "[]"}
    )
    fallback_model: str | None = prose(default=None)  # if one took any of its steps
    sealed_reasoning: bytes | None = None  # only for a provider that wants it back in later runs
    has_summary: bool = False  # it compacted its thread
    instructions: tuple[UUID, ...] = document(tuple[UUID, ...], default=())  # the versions that it began with
    skills: tuple[UUID, ...] = document(tuple[UUID, ...], default=())
    repositories: tuple[UUID, ...] = document(tuple[UUID, ...], default=())  # that its tools could read
    followed: bool = False  # someone has written in its topic since its answer
    batch_id: UUID | None = None  # set once memory extraction has taken it

    def call_key(self, step: int) -> str:
        suffix = ":shorter" * self.overflows.count(step) + ":again" * (step in self.second_tries)
        return f"run:{self.id}:{step}" + suffix


@dataclass(frozen=True)
class Round:
    """A run that has ended, with what was said in it."""

    run: Run
    question: Message
    answer: Message | None

    @property
    def messages(self) -> list[Message]:
        return [self.question, self.answer] if self.answer else [self.question]


class ToolResult(TenantRow, table=True):
    __tablename__ = "tool_results"
    __table_args__ = (UniqueConstraint("run_id", "step", "position"),)

    run_id: UUID = parent("runs", index=False)
    step: int
    position: int
    tool: str = prose()
    text: str = prose()
    sources: tuple[Source, ...] = document(tuple[Source, ...], default=())


class Pin(TenantRow, table=True):
    """The one commit that a run reads for a branch, tag or pull request of a repository."""

    __tablename__ = "pins"
    __table_args__ = (UniqueConstraint("run_id", "repository_id", "ref"),)

    run_id: UUID = parent("runs", index=False)
    repository_id: UUID = parent("repositories")
    ref: str = prose(default="")  # empty for the default branch
    commit: str
    guided: bool = False  # the model has been shown the commit's AGENTS.md, if it has one
