"""Conditions: lasting faults that an operator has to know about, such as a refused token or a full disk."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

from pydantic import Field as ViewField
from sqlalchemy import Index, text
from sqlmodel import Field

from models.frozen import Frozen
from models.resources import View
from models.rows import Row, choice, parent, prose


class ConditionKind(StrEnum):
    """The most urgent first."""

    BOT_TOKEN = "bot_token"
    NO_WORKER = "no_worker"
    PROVIDER_KEY = "provider_key"
    PROVIDER_CREDIT = "provider_credit"
    PROVIDER_UNAVAILABLE = "provider_unavailable"
    BUDGET = "budget"
    GITHUB_TOKEN = "github_token"
    DISK = "disk"
    RATE_LIMIT = "rate_limit"
    LOST_REPOSITORY = "lost_repository"
    PARKED_WORK = "parked_work"
    FAILING_SCHEDULE = "failing_schedule"
    OLD_BACKUP = "old_backup"
    TEMPORAL_REBUILT = "temporal_rebuilt"
    MIRROR_REBUILT = "mirror_rebuilt"

    @property
    def stops_requests(self) -> bool:
        kinds = list(ConditionKind)
        return kinds.index(self) <= kinds.index(ConditionKind.GITHUB_TOKEN)


class AlertEvent(StrEnum):
    BEGAN = "began"
    ENDED = "ended"


class Condition(Row, table=True):
    """It holds names and fixed sentences, never a secret or a conversation's text.

    It is the responsibility of its workspace's operators, or else of `operator_id`, or else of whoever
    manages the deployment. The row is deleted once its end has been announced.
    """

    __tablename__ = "conditions"
    __table_args__ = (
        Index(
            "uq_conditions_open", "kind", "subject", unique=True, postgresql_where=text("ended_at IS NULL")
        ),
    )

    kind: ConditionKind = choice(ConditionKind)
    subject: str = ""  # tells apart those of one kind: a row's id, or a host's name
    name: str = prose(default="")  # the subject, as a person calls it
    detail: str = prose(default="")
    count: int = 1  # if it grows, a dismissed condition is shown again
    workspace_id: UUID | None = parent("workspaces", index=False, default=None)
    operator_id: UUID | None = Field(default=None, foreign_key="operators.id", ondelete="SET NULL")
    until: datetime | None = None  # when it ends by itself
    told: AlertEvent | None = choice(AlertEvent, default=None)  # the last alert in Telegram
    posted: AlertEvent | None = choice(AlertEvent, default=None)  # the last one to the webhook
    dismissed_at: datetime | None = None
    ended_at: datetime | None = None

    @property
    def key(self) -> tuple[ConditionKind, str]:
        return self.kind, self.subject


class ConditionView(View):
    id: UUID
    kind: ConditionKind
    subject: str = ViewField(description="The id of the thing that it is about, if there is one.")
    text: str
    fix: str
    stops_requests: bool
    is_yours: bool = ViewField(description="You are responsible for it, and so can dismiss it.")
    workspace: str | None = ViewField(description="Its slug. Null for the deployment or a provider.")
    created_at: datetime
    dismissed_at: datetime | None


class Alert(Frozen):
    """The body of a call to the alert webhook."""

    id: UUID  # the condition's, the same when it begins and ends
    event: AlertEvent
    kind: ConditionKind
    workspace: str | None
    text: str
    at: datetime


class AlertReceipt(Frozen):
    status: int
