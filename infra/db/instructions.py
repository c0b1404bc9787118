"""Queries about instructions and skills: what is in force in a place, and each one's revisions."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, and_, bindparam, or_
from sqlalchemy.orm import defer
from sqlmodel import col, select

from infra.db.database import Tx
from models.access import Actor
from models.instructions.tables import Guidance, GuidanceKind, Revision

Standing = tuple[Guidance, Revision]

_files: Any = Revision.files
_BRIEF = select(Guidance, Revision).join(Revision).options(defer(_files)).order_by(col(Guidance.id))
_IN_FORCE = _BRIEF.where(
    Guidance.workspace_id == bindparam("workspace"),
    col(Guidance.enabled),
    Revision.number == Guidance.approved,
)
_HERE = or_(
    col(Guidance.chat_id).is_(None),
    and_(
        col(Guidance.chat_id) == bindparam("chat"),
        col(Guidance.all_topics) | (col(Guidance.topic_id) == bindparam("topic")),
    ),
)
_IN_FORCE_HERE = _IN_FORCE.where(_HERE)


def _place(actor: Actor) -> dict[str, object]:
    """The query parameters for the actor's chat and topic. Personal instructions match only in private."""
    address = actor.address
    topic_id = 0 if address.is_private else address.topic_id
    return {"workspace": actor.workspace_id, "chat": address.chat_id, "topic": topic_id}


async def in_force(tx: Tx, actor: Actor) -> list[Standing]:
    """The instructions and skills that apply to the actor here, without the skills' files."""
    return list(await tx.exec(_IN_FORCE_HERE, params=_place(actor)))


async def in_force_beside(tx: Tx, guidance: Guidance) -> list[Standing]:
    """The others of its kind and scope."""
    query = _IN_FORCE.where(Guidance.kind == guidance.kind, Guidance.id != guidance.id)
    query = query.where(Guidance.chat_id == guidance.chat_id, Guidance.topic_id == guidance.topic_id)
    query = query.where(Guidance.all_topics == guidance.all_topics)
    return list(await tx.exec(query, params={"workspace": guidance.workspace_id}))


async def pinned(tx: Tx, revision_ids: Collection[UUID]) -> list[Standing]:
    return list(await tx.exec(_BRIEF.where(col(Revision.id).in_(revision_ids)))) if revision_ids else []


async def pinned_skill(tx: Tx, revision_ids: Collection[UUID], name: str) -> Revision | None:
    query = select(Revision).join(Guidance)
    return await tx.first(query.where(col(Revision.id).in_(revision_ids), Guidance.name == name))


async def instructions_at(tx: Tx, actor: Actor) -> list[Guidance]:
    """The approved instructions for this chat, including removed ones, whose history can be shown."""
    query = select(Guidance).where(Guidance.workspace_id == bindparam("workspace"), _HERE)
    query = query.where(Guidance.kind == GuidanceKind.INSTRUCTION, col(Guidance.approved).is_not(None))
    return list(await tx.exec(query, params=_place(actor)))


async def skills_of(tx: Tx, workspace_id: UUID) -> list[Guidance]:
    query = select(Guidance).where(Guidance.workspace_id == workspace_id, Guidance.kind == GuidanceKind.SKILL)
    return await tx.all(query.order_by(col(Guidance.name)))


async def skill_named(tx: Tx, workspace_id: UUID, name: str) -> Guidance | None:
    return await tx.first(
        select(Guidance).where(Guidance.workspace_id == workspace_id, Guidance.name == name)
    )


async def revisions(tx: Tx, guidance: Guidance, *where: ColumnElement[bool], limit: int) -> list[Revision]:
    """Newest first."""
    query = select(Revision).where(Revision.guidance_id == guidance.id, *where)
    return await tx.all(query.order_by(col(Revision.number).desc()).limit(limit))


async def latest(tx: Tx, guidance: Guidance) -> Revision | None:
    return next(iter(await revisions(tx, guidance, limit=1)), None)


async def numbered(tx: Tx, guidance: Guidance, number: int | None) -> Revision | None:
    return next(iter(await revisions(tx, guidance, col(Revision.number) == number, limit=1)), None)
