"""Who changed what. An entry holds names and ids, never a secret or a conversation's text."""

from uuid import UUID

from pydantic import JsonValue
from sqlalchemy import Index

from models.rows import Row, big, document, parent, prose

TELEGRAM_USER = "Telegram user"
Changes = dict[str, tuple[JsonValue, JsonValue]]


class AuditEntry(Row, table=True):
    __tablename__ = "audit"
    __table_args__ = (Index(None, "workspace_id", "id"), Index(None, "operator_id", "id"))

    workspace_id: UUID | None = parent("workspaces", index=False, default=None)
    actor: str = prose()  # as they were called at the time
    operator_id: UUID | None = None
    user_id: int | None = big(default=None)
    action: str
    subject_id: UUID | None = None
    detail: dict[str, JsonValue] = document(dict[str, JsonValue], default_factory=dict)
    # The subject's table, and the columns that name it.
    about: dict[str, JsonValue] = document(dict[str, JsonValue], default_factory=dict)
    changes: Changes = document(Changes, default_factory=dict)  # the old and new value, by dotted name
