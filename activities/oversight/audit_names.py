"""Gives audit entries the names of their people, groups and repositories, as those are called now."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from pydantic import JsonValue

from infra.db import audit
from infra.db.database import Tx
from models.operators.views import AuditChange, AuditView
from models.oversight.audit import TELEGRAM_USER, AuditEntry

_NAMING = ("full_name", "name", "label", "login", "username", "slug", "tool_name", "tool", "purpose", "code")


@dataclass(frozen=True)
class _Names:
    people: dict[int, str]
    groups: dict[int, str]
    repositories: dict[UUID, str]

    def person(self, user_id: int) -> str:
        return self.people.get(user_id) or f"{TELEGRAM_USER} {user_id}"

    def subject(self, about: dict[str, JsonValue]) -> str:
        parts = [str(about[key]) for key in _NAMING if about.get(key)][:1]
        if repository_id := about.get("repository_id"):
            parts.append(self.repositories.get(UUID(str(repository_id)), "a removed repository"))
        if isinstance(user_id := about.get("user_id"), int):
            parts.append(self.person(user_id))
        if isinstance(chat_id := about.get("chat_id"), int) and chat_id < 0:
            parts.append(self.groups.get(chat_id) or f"group {chat_id}")
        return ", ".join(parts) or str(about.get("kind", "")).replace("_", " ")


async def with_names(tx: Tx, workspace_id: UUID | None, entries: Sequence[AuditEntry]) -> list[AuditView]:
    abouts = [entry.detail | entry.about for entry in entries]  # an old entry has only its detail
    user_ids = [*(entry.user_id for entry in entries), *(about.get("user_id") for about in abouts)]
    repository_ids = {UUID(str(about["repository_id"])) for about in abouts if about.get("repository_id")}
    names = _Names(
        await audit.member_names(tx, workspace_id, {each for each in user_ids if isinstance(each, int)}),
        await audit.group_titles(tx, workspace_id),
        await audit.repository_names(tx, workspace_id, repository_ids),
    )
    existing = await _existing_subjects(tx, entries)
    return [
        AuditView(
            **entry.model_dump(exclude={"actor", "changes"}),
            actor=names.person(entry.user_id) if entry.user_id else entry.actor,
            subject=names.subject(about),
            subject_exists=entry.subject_id in existing,
            changes=[AuditChange(field=name, old=old, new=new) for name, (old, new) in entry.changes.items()],
        )
        for entry, about in zip(entries, abouts, strict=True)
    ]


async def _existing_subjects(tx: Tx, entries: Sequence[AuditEntry]) -> set[UUID]:
    by_table = defaultdict(set)
    for entry in entries:
        if entry.subject_id and "table" in entry.about:
            by_table[str(entry.about["table"])].add(entry.subject_id)
    return {found for table, ids in by_table.items() for found in await audit.existing(tx, table, ids)}
