"""Searches the messages of one place, newest first, at a cost that does not grow with their number."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, func, literal_column, or_
from sqlmodel import col, select

from infra.db.database import Tx
from models.access import Actor
from models.chat.runs import Run
from models.chat.threads import Capture, Message, Speaker
from models.delivery.tables import Delivery, DeliveryKind, SentMessage
from models.memory.tables import Note
from models.text.search_terms import LANGUAGE
from models.workspaces.tables import Group, Member

_RECENT = 2000


@dataclass(frozen=True, kw_only=True)
class HistoryFilter:
    actor: Actor
    authors: Sequence[int] | None = None
    since: datetime | None = None
    until: datetime | None = None
    but_not: UUID | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        """The search's filters. Its scope is all of the person's private topics, or one topic of a group."""
        actor, address = self.actor, self.actor.address
        found = [col(Message.workspace_id) == actor.workspace_id, col(Message.chat_id) == address.chat_id]
        own = col(Message.user_id) == actor.user_id
        found.append(own if address.is_private else col(Message.topic_id) == address.topic_id)
        if self.authors is not None:
            found += [col(Message.user_id).in_(self.authors), col(Message.speaker) == Speaker.PERSON]
        if self.since:
            found.append(col(Message.created_at) >= self.since)
        if self.until:
            found.append(col(Message.created_at) < self.until)
        if self.but_not:
            found.append(col(Message.id) != self.but_not)
        return found


def words_of(table: type[Message] | type[Note]) -> ColumnElement[Any]:
    return literal_column(f"{table.__tablename__}.words")


def holds(words: ColumnElement[Any], terms: Sequence[str]) -> ColumnElement[bool]:
    return words.bool_op("@@")(func.to_tsquery(literal_column(f"'{LANGUAGE}'"), " & ".join(terms)))


async def latest(tx: Tx, wanted: HistoryFilter, limit: int) -> list[UUID]:
    query = select(Message.id).where(*wanted.conditions())
    return await tx.all(query.order_by(col(Message.created_at).desc()).limit(limit))


async def plan_each_search(tx: Tx) -> None:
    """Turns off cached query plans: one that suits one word can be 100 times slower for another."""
    await tx.exec(select(func.set_config("plan_cache_mode", "force_custom_plan", True)))


async def search(tx: Tx, wanted: HistoryFilter, terms: Sequence[str], limit: int) -> list[UUID]:
    """The ids of the newest messages that match the terms.

    Common words are looked for among recent messages, and rare ones through the index. Left to choose,
    PostgreSQL scans the whole chat for a rare word that it took to be common.
    """
    newest = select(col(Message.id), col(Message.created_at), words_of(Message).label("words"))
    newest = newest.where(*wanted.conditions()).order_by(col(Message.created_at).desc())
    recent = newest.limit(_RECENT).subquery()
    query = select(recent.c.id).where(holds(recent.c.words, terms)).order_by(recent.c.created_at.desc())
    ids: list[UUID] = await tx.all(query.limit(limit))
    if len(ids) < limit:
        unindexed_order = (col(Message.created_at) + timedelta(0)).desc()
        everywhere = select(Message.id).where(*wanted.conditions(), holds(words_of(Message), terms))
        ids = await tx.all(everywhere.order_by(unindexed_order).limit(limit))
    return ids


async def by_ids(tx: Tx, ids: Sequence[UUID]) -> list[Message]:
    """The messages with these ids, in the same order."""
    found = await tx.all(select(Message).where(col(Message.id).in_(ids))) if ids else []
    return sorted(found, key=lambda message: ids.index(message.id))


async def people_called(tx: Tx, actor: Actor, name: str) -> list[int]:
    """The members whose name holds this, as the workspace knows it or as they last signed a message here."""
    signed = select(Message.author).where(Message.chat_id == actor.address.chat_id)
    signed = signed.where(Message.user_id == Member.user_id, Message.speaker == Speaker.PERSON)
    last_signed = signed.order_by(col(Message.created_at).desc()).limit(1).scalar_subquery()
    names = col(Member.name), col(Member.username), last_signed
    called = or_(*(each.icontains(name, autoescape=True) for each in names))
    return await tx.all(select(Member.user_id).where(Member.workspace_id == actor.workspace_id, called))


async def telegram_ids(tx: Tx, messages: Sequence[Message]) -> dict[UUID, int]:
    """The Telegram message id of each message. An answer's comes from its delivery."""
    known = {message.id: message.telegram_id for message in messages if message.telegram_id}
    answers = [message.id for message in messages if message.speaker is Speaker.ASSISTANT]
    query = (
        select(col(Run.answer_id), func.min(SentMessage.message_id))
        .join(Delivery, col(Delivery.subject_id) == Run.id)
        .join(SentMessage)
        .where(col(Run.answer_id).in_(answers), Delivery.kind == DeliveryKind.ANSWER)
        .group_by(col(Run.answer_id))
    )
    return known | {key: number for key, number in (await tx.exec(query) if answers else ()) if key}


async def lock_by_telegram_id(tx: Tx, chat_id: int, telegram_id: int) -> Message | None:
    query = select(Message).where(Message.chat_id == chat_id, Message.telegram_id == telegram_id)
    return await tx.first(query.with_for_update(key_share=True))


async def capture_of(tx: Tx, chat_id: int) -> Capture | None:
    """The group's capture, if it is on. Messages have been kept since its `created_at`."""
    return await tx.first(select(Capture).join(Group).where(Group.chat_id == chat_id))
