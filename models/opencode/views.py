"""What operators send and are shown about OpenCode. None of it is conversation."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from models.opencode.tables import SessionOrigin, TurnState
from models.oversight.views import EffectView
from models.resources import Input, UserId, View


class NewOpenCodeGrant(Input):
    user_id: UserId


class OpenCodeGrantView(View):
    id: UUID
    user_id: int
    created_at: datetime


class OpenCodeSessionView(View):
    id: UUID
    name: str
    chat_id: int
    topic_id: int
    host: str
    origin: SessionOrigin
    folder: str | None
    session_id: str | None
    model: str | None
    agent: str | None
    created_at: datetime
    used_at: datetime


class TurnView(View):
    id: UUID
    binding_id: UUID
    user_id: int
    chat_id: int
    topic_id: int
    state: TurnState
    from_terminal: bool
    cancelling: bool
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class TurnDetail(TurnView):
    workflow_id: str
    effects: Sequence[EffectView]
