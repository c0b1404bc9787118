"""How long each table's rows are kept. It follows from the columns, so a new table needs no entry here."""

from enum import Enum, auto
from functools import cache

from sqlalchemy import Column, Table

from infra.db.schema import schema


class Lifetime(Enum):
    CONTENT = auto()  # the workspace's retention
    DERIVED = auto()  # deleted with the content that it refers to
    HOLDER = auto()  # deleted once it is old and nothing refers to it
    LEDGER = auto()  # 90 days; it holds no content
    STANDING = auto()  # until someone deletes it


# These name a person and a chat as content does, but were set up in order to last.
_STANDING = {"automations", "guidance", "opencode_topics"}
# Deleting one would take newer content, or other people's, with it.
_HOLDERS = {"threads", "reviewed_pulls"}
_LEDGER = {"charges", "tallies", "effects", "allotments"}
# These say who may do what, and who did, so erasing a person's data leaves them.
_NOT_PERSONAL = {"members", "audit", "opencode_grants", "opencode_topics", "tombstones"}


@cache
def lifetime(table: Table) -> Lifetime:
    if table.name in _LEDGER:
        return Lifetime.LEDGER
    if table.name in _HOLDERS:
        return Lifetime.HOLDER
    if table.name in _STANDING:
        return Lifetime.STANDING
    if all(name in table.c for name in ("workspace_id", "user_id", "chat_id", "created_at")):
        return Lifetime.CONTENT
    parents = {key.column.table for key in table.foreign_keys if key.ondelete == "CASCADE"} - {table}
    if any(lifetime(parent) in (Lifetime.CONTENT, Lifetime.DERIVED) for parent in parents):
        return Lifetime.DERIVED
    return Lifetime.STANDING


def living(wanted: Lifetime) -> list[Table]:
    """Children before their parents."""
    return [table for table in reversed(schema().sorted_tables) if lifetime(table) is wanted]


def personal() -> list[Table]:
    """The tables that lose a person's rows when they are erased, children first."""
    tables = reversed(schema().sorted_tables)
    return [table for table in tables if "user_id" in table.c and table.name not in _NOT_PERSONAL]


def references_to(table: Table) -> list[Column[object]]:
    keys = [key for other in schema().tables.values() for key in other.foreign_keys]
    return [key.parent for key in keys if key.column.table is table]
