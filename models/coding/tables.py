"""Coding tasks, with all that one needs in order to resume after losing Codex's session or its host."""

import re
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import Index, UniqueConstraint, text
from sqlmodel import Field, SQLModel

from models.coding.patch import Change
from models.frozen import Frozen
from models.github.types import Published
from models.rows import ActorRow, TenantRow, big, choice, document, now, parent, prose
from models.telegram.types import Attachment


class Stage(StrEnum):
    OPENING = "opening"
    PREPARING = "preparing"
    IMPLEMENTING = "implementing"
    CHECKING = "checking"
    PUBLISHING = "publishing"

    ASKING = "asking"
    AWAITING_APPROVAL = "awaiting_approval"
    PAUSED = "paused"
    DELIVERED = "delivered"

    FINISHED = "finished"  # a fix, which does not stay for the review
    MERGED = "merged"
    CLOSED = "closed"
    CANCELLED = "cancelled"
    STOPPED = "stopped"

    @property
    def has_ended(self) -> bool:
        return self in {Stage.FINISHED, Stage.MERGED, Stage.CLOSED, Stage.CANCELLED, Stage.STOPPED}

    @property
    def is_waiting(self) -> bool:
        return self in {Stage.ASKING, Stage.AWAITING_APPROVAL, Stage.PAUSED, Stage.DELIVERED}

    @property
    def is_working(self) -> bool:
        return not (self.has_ended or self.is_waiting)


class CheckResult(Frozen):
    command: str
    failure: str | None = None  # such as "exit code 1"
    fails_on_base: bool = False  # so the change is not what broke it
    skipped: bool = False  # nothing in its project changed


class Result(Frozen):
    """One pushed commit, and what RepoDesk saw of it."""

    commit: str
    summary: str
    changes: tuple[Change, ...]
    checks: tuple[CheckResult, ...]


class Task(ActorRow, table=True):
    __tablename__ = "tasks"
    __table_args__ = (
        Index("ix_tasks_open", "repository_id", postgresql_where=text("ended_at IS NULL")),
        Index(
            "uq_tasks_open_issue",
            *("repository_id", "issue_number"),
            unique=True,
            postgresql_where=text("ended_at IS NULL"),
        ),
    )

    key: str = Field(unique=True)
    repository_id: UUID = parent("repositories")
    title: str = prose()
    body: str = prose()
    base_branch: str
    branch: str
    issue_number: int | None = None
    issue_url: str | None = None
    pull: Published | None = document(Published, default=None)
    fix_of: str | None = None  # the head of a pull request that is not the task's own
    reply_to: int | None = big(default=None)
    is_trial: bool = False  # /policy test: set-up and checks on the base, with no Codex

    stage: Stage = choice(Stage, default=Stage.OPENING)
    moves: int = 0  # numbers what is said about the task, so that each thing is said once
    moved_at: datetime = Field(default_factory=now)
    ended_at: datetime | None = None
    holder: UUID | None = None  # the one attempt at a stage that may write
    host: str | None = None  # the task queue of the machine that has the work folder
    stumbles: int = 0  # failed attempts at this stage
    retries: int = 0  # each gives the writes to GitHub new keys in the ledger
    steps: tuple[str, ...] = document(tuple[str, ...], default=())

    opened: bool = False
    prepared: UUID | None = None  # also in the work folder, if that is still the one that was prepared
    base_commit: str | None = None  # what the patch applies to
    start_commit: str | None = None  # the commit of the base branch that the checks are compared with
    base_checks: tuple[CheckResult, ...] = document(tuple[CheckResult, ...], default=())  # as they ran there
    manifests: str = ""  # a digest of the patch's changes to manifests, when set-up last ran on it
    installs: int = 0  # how often set-up ran again since a person last wrote
    refused_hosts: tuple[str, ...] = document(tuple[str, ...], default=())  # what "Allow and retry" allows
    entries: int = 0
    last_input: int = 0
    heard: int = 0  # Codex has been given every input up to this entry
    session_id: str | None = None
    instructed: str = ""  # a digest of the instructions that the session was last given
    turn_open: bool = False
    calls: int = 0
    call_open: bool = False

    has_patch: bool = False
    summary: str = prose(default="")
    checks: tuple[CheckResult, ...] | None = document(tuple[CheckResult, ...], default=None)
    checked_at: datetime | None = None
    repairs: int = 0
    offered_tree: str | None = None
    approved_tree: str | None = None
    push_begun: bool = False
    result: Result | None = document(Result, default=None)
    result_told: bool = True
    repaired_commits: tuple[str, ...] = document(tuple[str, ...], default=())

    def next_stage(self) -> Stage:
        """What is left to do, judged from the facts alone."""
        if self.is_trial:
            return Stage.CHECKING if self.prepared else Stage.PREPARING
        if not self.opened:
            return Stage.OPENING
        if self.push_begun or not self.result_told:
            return Stage.PUBLISHING
        if self.turn_open or self.last_input > self.heard:
            return Stage.IMPLEMENTING if self.prepared else Stage.PREPARING
        if self.has_patch and self.checks is None:
            return Stage.CHECKING if self.prepared else Stage.PREPARING
        return Stage.PUBLISHING


class Voice(StrEnum):
    PERSON = "person"
    REPODESK = "repodesk"  # failed checks and conflicts
    CODEX = "codex"


class TaskEntry(TenantRow, table=True):
    """The task's journal: requirements, questions, decisions and results, in order."""

    __tablename__ = "task_entries"
    __table_args__ = (UniqueConstraint("task_id", "number"), UniqueConstraint("task_id", "key"))

    task_id: UUID = parent("tasks", index=False)
    number: int
    key: str
    voice: Voice = choice(Voice)
    author: str = prose(default="")
    user_id: int | None = big(default=None)
    text: str = prose()
    options: tuple[str, ...] = document(tuple[str, ...], default=())
    attachments: tuple[Attachment, ...] = document(tuple[Attachment, ...], default=())


class TaskPatch(TenantRow, table=True):
    """The work that is not pushed yet."""

    __tablename__ = "task_patches"

    task_id: UUID = parent("tasks", index=False, unique=True)
    content: bytes


class CodingHostStatus(SQLModel, table=True):
    """A machine with a coding worker, and why it cannot run Codex, if it cannot."""

    __tablename__ = "coding_hosts"

    queue: str = Field(primary_key=True)
    seen_at: datetime
    problem: str | None = None
    has_registries: bool = False
    policy_sets_network: bool = False


class TaskStatus(Frozen):
    """All that a task's workflow is told."""

    stage: Stage
    host: str | None = None
    pause: float = 0


def branch_name(title: str, task_id: UUID) -> str:
    words = re.findall(r"[a-z0-9]+", title.lower())[:6]
    return "repodesk/" + "-".join([*(word[:20] for word in words), task_id.hex[-8:]])


_DIRECT = re.compile(
    r"(please,? |(can|could|would) you (please )?)?"
    r"(fix|add|implement|change|rename|remove|delete|update|refactor|replace|write|make|bump|upgrade)"
    r"( \S+){3}",
    re.IGNORECASE,
)


def is_direct_request(words: str) -> bool:
    """Whether a person's message is itself an order for a change, and says enough to stand alone."""
    return _DIRECT.match(" ".join(words.split())) is not None
