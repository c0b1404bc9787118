"""Writes the audit log.

Every change is recorded with its actor, in the transaction that makes it. What its subject is called, and
the old and new value of each changed setting, are read from the subject's row, so no caller passes them.
"""

from collections.abc import Iterator
from enum import StrEnum
from uuid import UUID

from pydantic import JsonValue
from pydantic_core import to_jsonable_python
from sqlalchemy.orm.attributes import instance_state

from infra.db.database import Tx
from models.access import Actor
from models.operators.tables import Operator
from models.oversight.audit import TELEGRAM_USER, AuditEntry
from models.resources import BEFORE_EDIT
from models.rows import Row

# Only these columns are copied. None of them holds a secret or a conversation's text, in any table.
_NAMING = ("name", "full_name", "login", "tool_name", "purpose", "kind")
_REFERRING = ("repository_id", "user_id", "chat_id")
_SETTINGS = (
    *("name", "full_name", "login", "timezone", "rich_messages", "settings", "paused", "disabled", "enabled"),
    *(
        "role",
        "owns",
        "allows_merging",
        "approved",
        "rules",
        "per_run",
        "per_month",
        "amount",
        "location",
        "timeout_seconds",
    ),
    *("base_url", "api", "billing_group", "off_peak", "provider_id", "model", "thinking", "override"),
)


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
    """Adds an entry to the audit log. Call it after the change.

    `action` reads like "member.removed". A member's entry goes to the workspace that they act in.
    """
    entry = AuditEntry(
        workspace_id=workspace_id,
        actor="",
        action=action,
        subject_id=subject.id if subject else None,
        detail=to_jsonable_python(detail),
        about=_about(subject) if subject else {},
        changes={name: (old, new) for name, old, new in _changes(subject)} if subject else {},
    )
    match by:
        case Operator():
            entry.actor, entry.operator_id = f"operator {by.name}", by.id
        case Actor():
            entry.actor, entry.user_id, entry.workspace_id = TELEGRAM_USER, by.user_id, by.workspace_id
        case SystemActor():
            entry.actor = by.value
    tx.add(entry)


def _about(subject: Row) -> dict[str, JsonValue]:
    """The columns that identify the entry's subject.

    A person's name is left out: it is looked up when the entry is read, so that erasing it works.
    """
    values = instance_state(subject).dict
    names = _REFERRING if values.get("user_id") else (*_NAMING, *_REFERRING)
    about = {name: values[name] for name in names if values.get(name)}
    if isinstance(code := getattr(type(subject), "code", None), property):
        about["code"] = code.__get__(subject)
    found: dict[str, JsonValue] = to_jsonable_python({"table": subject.__tablename__, **about})
    return found


def _changes(subject: Row) -> Iterator[tuple[str, JsonValue, JsonValue]]:
    state = instance_state(subject)
    before = state.info.pop(BEFORE_EDIT, {})
    for name in _SETTINGS:
        if name not in state.dict or (name == "name" and "user_id" in state.dict):
            continue
        # SQLAlchemy forgets an old value at the next flush, so the copy from `Versioned.advance` comes first.
        for old in [before[name]] if name in before else state.attrs[name].history.deleted:
            yield from _differences(name, to_jsonable_python(old), to_jsonable_python(state.dict[name]))


def _differences(name: str, old: JsonValue, new: JsonValue) -> Iterator[tuple[str, JsonValue, JsonValue]]:
    if isinstance(old, dict | None) and isinstance(new, dict | None):
        old, new = old or {}, new or {}
        for key in old | new:
            yield from _differences(f"{name}.{key}", old.get(key), new.get(key))
    elif old != new:
        yield name, old, new
