"""What operators send and are shown about OpenCode. None of it is conversation."""

from datetime import datetime
from uuid import UUID

from models.opencode_rows import Origin
from models.resources import Input, UserId, View


class NewGrant(Input):
    user_id: UserId


class GrantView(View):
    id: UUID
    user_id: int
    created_at: datetime


class SessionView(View):
    id: UUID
    name: str
    chat_id: int
    topic_id: int
    host: str
    origin: Origin
    folder: str | None
    session_id: str | None
    model: str | None
    agent: str | None
    created_at: datetime
    used_at: datetime
