"""Writes the audit log.

Every change is recorded with its actor, in the transaction that makes it.
"""

from enum import StrEnum
from uuid import UUID

from pydantic_core import to_jsonable_python

from infra.db.database import Tx
from models.access import Actor
from models.operators.tables import Operator
from models.oversight.audit import AuditEntry
from models.rows import Row


class SystemActor(StrEnum):
    COMMAND_LINE = "command line"
    SETTINGS = "settings"
    GITHUB = "GitHub"


Author = Operator | Actor | SystemActor


def audit(
    tx: Tx,
    by: Author,
    action: str,
    subject: Row | None = None,
    workspace_id: UUID | None = None,
    /,
    **detail: object,
) -> None:
    """`action` reads like "member.removed". A member's entry goes to the workspace that they act in."""
    entry = AuditEntry(
        workspace_id=workspace_id,
        actor="",
        action=action,
        subject_id=subject.id if subject else None,
        detail=to_jsonable_python(detail),
    )
    match by:
        case Operator():
            entry.actor, entry.operator_id = f"operator {by.name}", by.id
        case Actor():
            entry.actor, entry.user_id, entry.workspace_id = "Telegram user", by.user_id, by.workspace_id
        case SystemActor():
            entry.actor = by.value
    tx.add(entry)
