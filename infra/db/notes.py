"""Queries about notes: which of them a place may see, and the chains that tie them to their sources."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from sqlalchemy import ColumnElement, and_, delete, exists, insert, or_, update
from sqlalchemy.orm import aliased
from sqlmodel import col, select

from infra.db.database import Tx
from models.access import Actor
from models.chat.threads import Message
from models.memory.tables import Lineage, Note, NoteKind, NoteOrigin
from models.rows import now

MOST_NOTES = 500


def _from_here(actor: Actor) -> ColumnElement[bool]:
    """Matches the notes of the actor's scope: all of their private topics, or one topic of a group."""
    in_chat = col(Note.chat_id) == actor.address.chat_id
    return (
        in_chat if actor.address.is_private else and_(in_chat, col(Note.topic_id) == actor.address.topic_id)
    )


def committed() -> ColumnElement[bool]:
    return and_(col(Note.staged_by).is_(None), col(Note.kind) != NoteKind.SUMMARY)


async def visible(tx: Tx, actor: Actor, *where: ColumnElement[bool]) -> list[Note]:
    """The only way in which a note reaches a chat. What people stated or shared is first, then the newest."""
    shared = col(Note.shared_at).is_not(None)
    query = select(Note).where(Note.workspace_id == actor.workspace_id, or_(shared, _from_here(actor)))
    chosen = or_(shared, col(Note.origin) == NoteOrigin.STATED)
    query = query.where(committed(), *where).order_by(chosen.desc(), col(Note.id).desc())
    return await tx.all(query.limit(MOST_NOTES))


async def open_todos(tx: Tx, actor: Actor) -> list[Note]:
    done = aliased(Note)
    closed = exists().where(col(done.about_id) == Note.id, col(done.staged_by).is_(None))
    return await visible(tx, actor, col(Note.kind) == NoteKind.TODO, ~closed)


async def decisions_between(tx: Tx, actor: Actor, start: datetime, end: datetime) -> list[Note]:
    period = col(Note.created_at) >= start, col(Note.created_at) < end
    return await visible(tx, actor, col(Note.kind) == NoteKind.DECISION, *period)


async def derive(tx: Tx, sources: Sequence[Message], after: UUID | None = None) -> UUID | None:
    """Chains these messages, as they were read, and holds them against an edit until the commit.

    Returns the link for a note to hang on, or None if a source has changed or gone meanwhile.
    """
    read = {message.id: message.text for message in sources}
    query = select(Message.id, Message.text).where(col(Message.id).in_(read))
    if dict((await tx.exec(query.with_for_update(read=True))).all()) != read:
        return None
    if after and not await tx.get(Lineage, after, with_for_update={"read": True}):
        return None
    links = []
    for message_id in read:
        link = Lineage(message_id=message_id, previous_id=after)
        links.append(link.model_dump())
        after = link.id
    await tx.exec(insert(Lineage).values(links))
    return after


async def sources_of(tx: Tx, note: Note) -> list[Message]:
    chain = select(Lineage.message_id, Lineage.previous_id).where(Lineage.id == note.lineage_id)
    links = chain.cte(recursive=True)
    earlier = select(Lineage.message_id, Lineage.previous_id).join(links, links.c.previous_id == Lineage.id)
    links = links.union_all(earlier)
    query = select(Message).where(col(Message.id).in_(select(links.c.message_id)))
    return await tx.all(query.order_by(col(Message.seq)))


async def invalidate(tx: Tx, message_id: UUID) -> None:
    """Deletes all that was derived from the message."""
    await tx.exec(delete(Lineage).where(col(Lineage.message_id) == message_id))


async def commit_staged(tx: Tx, run_id: UUID) -> None:
    await tx.exec(update(Note).where(col(Note.staged_by) == run_id).values(staged_by=None, created_at=now()))


async def discard_staged(tx: Tx, run_id: UUID) -> None:
    await tx.exec(delete(Note).where(col(Note.staged_by) == run_id))


async def staged(tx: Tx, run_id: UUID) -> list[Note]:
    return await tx.all(select(Note).where(Note.staged_by == run_id))


async def remove(tx: Tx, notes: Sequence[Note]) -> None:
    await tx.exec(delete(Note).where(col(Note.id).in_([note.id for note in notes])))
