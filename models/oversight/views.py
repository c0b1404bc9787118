"""Work as operators see it. The text of a private conversation is in none of these."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from pydantic import Field, JsonValue

from models.approvals import ApprovalState
from models.chat.runs import RunState
from models.delivery.tables import DeliveryState
from models.effects import EffectKind, EffectState
from models.resources import Input, View

_IN_GROUPS = "Null for a private chat."


class _Done(View):
    id: UUID
    created_at: datetime
    user_id: int
    chat_id: int
    topic_id: int


class EffectView(View):
    id: UUID
    created_at: datetime
    key: str
    kind: EffectKind
    state: EffectState
    cause: str | None
    attempt: int
    subject_id: UUID = Field(description="The run, approval or task that it belongs to.")
    settled_at: datetime | None


class Resolution(Input):
    happened: bool = Field(description="What you found at the outside service.")
    note: str = Field("", max_length=500, description="How you know. It goes into the audit.")


class RunView(_Done):
    state: RunState
    cause: str | None
    retry_of: UUID | None
    ended_at: datetime | None


class ToolUseView(View):
    created_at: datetime
    step: int
    tool: str


class RunDetail(RunView):
    workflow_id: str
    question: str | None = Field(description=_IN_GROUPS)
    answer: str | None = Field(description=_IN_GROUPS)
    tools: Sequence[ToolUseView]
    effects: Sequence[EffectView]


class ApprovalView(_Done):
    action: str
    state: ApprovalState
    subject_id: UUID | None
    expires_at: datetime
    decided_by: int | None
    decided_at: datetime | None


class ApprovalDetail(ApprovalView):
    proposal: JsonValue = Field(description=_IN_GROUPS)
    card: DeliveryState | None = Field(None, description="Whether its card has reached Telegram.")
    card_cause: str | None = None
    effects: Sequence[EffectView]


class ParkedUpdateView(View):
    id: UUID
    created_at: datetime
    update_id: int
    error: str | None = Field(description="The kind of error and where it arose.")


class ParkedJobView(View):
    """A workflow that kept failing, and is no longer restarted."""

    workflow_id: str
    summary: str
    failures: int
    parked_at: datetime
