"""Automations, which are approved plans, and their occurrences: one row for each time that one runs."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID, uuid5

from sqlalchemy import Index, text
from sqlmodel import Field

from models.automations.recurrence import Recurrence
from models.frozen import Frozen
from models.providers.prices import Dollars
from models.resources import Versioned
from models.rows import ActorRow, big, choice, document, parent
from models.telegram.types import Keyboard
from models.text.short_codes import code_of

MOST_EACH = 50  # automations of one person in one workspace


class Task(StrEnum):
    RECAP = "recap"
    PROMPT = "prompt"
    SKILL = "skill"
    REMINDER = "reminder"
    EVENTS = "events"

    @property
    def uses_model(self) -> bool:
        return self not in (Task.REMINDER, Task.EVENTS)


class Topic(StrEnum):
    """What a chat can hear of a repository."""

    FAILED_CHECKS = "failed_checks"
    FAILED_PULL_CHECKS = "failed_pull_checks"
    REVIEW_REQUESTS = "review_requests"
    RELEASES = "releases"
    NEW_ISSUES = "new_issues"
    REVIEWS = "reviews"  # RepoDesk's own


class Plan(Frozen):
    """All that was approved. A subscription has a repository and events, and any other has `when`."""

    task: Task
    text: str = ""
    skill: str = ""
    when: Recurrence | None = None
    silent_when_empty: bool = False
    per_run: Dollars | None = None
    per_month: Dollars | None = None
    repository_id: UUID | None = None
    repository: str = ""
    events: tuple[Topic, ...] = ()

    @property
    def zone(self) -> str:
        return self.when.zone if self.when else "UTC"


class Block(StrEnum):
    WORKSPACE_PAUSED = "workspace_paused"
    OWNER_REMOVED = "owner_removed"
    GROUP_UNLINKED = "group_unlinked"
    DESTINATION_LOST = "destination_lost"
    SKILL_DISABLED = "skill_disabled"
    BUDGET_EXHAUSTED = "budget_exhausted"
    REPOSITORY_LOST = "repository_lost"
    GITHUB_REFUSES = "github_refuses"


class Automation(ActorRow, Versioned, table=True):
    """A schedule or a subscription. It acts as its owner, `user_id`, and posts at its own address."""

    __tablename__ = "automations"

    plan: Plan = document(Plan)
    repository_id: UUID | None = parent("repositories", default=None)
    paused: bool = False
    next_at: datetime | None = Field(default=None, index=True)  # None while paused, and after the last time
    covered_until: datetime  # a recap or a subscription takes up from here
    behind: dict[UUID, datetime] = document(dict[UUID, datetime], default_factory=dict)  # see `Occurrence`
    blocked: Block | None = choice(Block, default=None)  # what stopped it last time; its owner has been told
    missed: bool = False  # its owner has been told of a missed time, and it has not run since

    @property
    def code(self) -> str:
        return code_of(self.id)


class OccurrenceState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    SENDING = "sending"
    DELIVERED = "delivered"
    UNCERTAIN = "uncertain"  # Telegram did not confirm it
    SILENT = "silent"  # a recap of nothing
    MISSED = "missed"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"
    FAILED = "failed"


class Occurrence(ActorRow, table=True):
    """One run of an automation. Its id is also its run's, and the subject of its charges and messages."""

    __tablename__ = "occurrences"
    __table_args__ = (
        Index("ix_occurrences_open", "automation_id", postgresql_where=text("ended_at IS NULL")),
    )

    automation_id: UUID | None = parent("automations", default=None)  # None for /recap
    state: OccurrenceState = choice(OccurrenceState, default=OccurrenceState.WAITING)
    cause: str | None = None
    due_at: datetime
    by_hand: bool = False  # someone asked for it, so it cannot be late
    # How long it waited behind other schedules, which makes it late but never missed.
    queued_seconds: int = Field(default=0, sa_column_kwargs={"server_default": "0"})
    reply_to: int | None = big(default=None)
    started_at: datetime | None = None
    ended_at: datetime | None = Field(default=None, index=True)
    zone: str = "UTC"
    since: datetime | None = None  # a recap's period
    until: datetime | None = None
    # The repositories that a recap could not read, each with the time from which the next one has to.
    behind: dict[UUID, datetime] = document(dict[UUID, datetime], default_factory=dict)
    lines: tuple[str, ...] = document(tuple[str, ...], default=())  # the first events of a burst, as Markdown
    events: int = 0
    failed_commits: tuple[str, ...] = document(tuple[str, ...], default=())  # whose failed checks it explains
    keyboard: Keyboard = document(Keyboard, default=())

    @property
    def key(self) -> str:
        return f"occurrence:{self.id}"

    def end(self, state: OccurrenceState, moment: datetime, cause: str | None = None) -> None:
        self.state, self.ended_at, self.cause, self.lines = state, moment, cause, ()
        self.keyboard = ()


def occurrence_id(automation_id: UUID, instant: datetime) -> UUID:
    """The same on every worker, and so is its workflow's id. Like any other id, it sorts by its time."""
    milliseconds = int(instant.timestamp() * 1000)
    return UUID(bytes=milliseconds.to_bytes(6) + uuid5(automation_id, str(milliseconds)).bytes[6:])
