"""The ledger's rows, and the four ways in which an effect can end."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Generic, TypeAlias, TypeVar
from uuid import UUID

from sqlalchemy import Index, text
from sqlmodel import Field

from models.frozen import Frozen
from models.rows import Row, choice, parent

T = TypeVar("T", bound=Frozen)


class EffectKind(StrEnum):
    MODEL_CALL = "model_call"
    TRANSCRIPTION = "transcription"
    TELEGRAM_SEND = "telegram_send"
    TELEGRAM_TOPIC = "telegram_topic"
    GITHUB_ISSUE = "github_issue"
    GITHUB_COMMENT = "github_comment"
    GIT_PUSH = "git_push"
    PULL_REQUEST = "pull_request"
    REVIEW = "review"
    PLUGIN_CALL = "plugin_call"
    RUNNER_START = "runner_start"
    ALERT = "alert"
    GITHUB_CHANGE = "github_change"
    GITHUB_MERGE = "github_merge"
    OPENCODE_PROMPT = "opencode_prompt"
    OPENCODE_REPLY = "opencode_reply"

    @property
    def is_confidential(self) -> bool:
        """Whether its result holds content, and so is stored encrypted until `Ledger.forget` deletes it."""
        return self in {EffectKind.MODEL_CALL, EffectKind.TRANSCRIPTION, EffectKind.PLUGIN_CALL}


class EffectState(StrEnum):
    RESERVED = "reserved"
    RELEASED = "released"
    REJECTED = "rejected"
    SUCCEEDED = "succeeded"
    UNKNOWN = "unknown"


class EffectCause(StrEnum):
    INTERRUPTED = "effect_interrupted"
    UNEXPECTED = "effect_unexpected"
    FORGOTTEN = "effect_forgotten"
    RESOLVED = "effect_resolved"  # it was unknown, and an operator said what became of it


class Effect(Row, table=True):
    __tablename__ = "effects"
    __table_args__ = (
        Index("ix_effects_open", "lease_until", postgresql_where=text("state IN ('reserved', 'unknown')")),
        Index("ix_effects_by_state", "workspace_id", "state", "id"),
        Index("ix_effects_by_kind", "workspace_id", "kind", "id"),
        Index("ix_effects_sealed", "created_at", postgresql_where=text("sealed_result IS NOT NULL")),
        Index(None, "created_at"),
    )

    key: str = Field(unique=True)
    kind: EffectKind = choice(EffectKind)
    workspace_id: UUID | None = parent(
        "workspaces", index=False, default=None
    )  # None for a reply to a stranger
    subject_id: UUID = Field(index=True)
    state: EffectState = choice(EffectState, default=EffectState.RESERVED)
    attempt: int = 1
    lease_until: datetime | None = None
    settled_at: datetime | None = None
    cause: str | None = None
    result: str | None = None
    sealed_result: bytes | None = None
    forgotten: bool = False


@dataclass(frozen=True)
class Intent(Generic[T]):
    """An effect before it happens. The key comes from PostgreSQL ids, so that a repeat finds it."""

    key: str
    kind: EffectKind
    result: type[T]
    workspace_id: UUID | None
    subject_id: UUID  # the run, approval or task that it belongs to


@dataclass(frozen=True)
class Succeeded(Generic[T]):
    value: T


@dataclass(frozen=True)
class Released:
    cause: str
    retry_after: float | None = None


@dataclass(frozen=True)
class Rejected:
    cause: str


@dataclass(frozen=True)
class Unknown:
    cause: str


Outcome: TypeAlias = Succeeded[T] | Released | Rejected | Unknown
