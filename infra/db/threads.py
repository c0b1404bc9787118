"""Queries about threads and their rounds. Those on every request's path are built once."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Text,
    and_,
    bindparam,
    case,
    cast,
    exists,
    func,
    literal_column,
    or_,
    union_all,
)
from sqlalchemy.orm import aliased
from sqlalchemy.sql import CompoundSelect
from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from infra.db.database import Tx
from models.access import Actor
from models.approvals import Approval
from models.automations.timezones import GroupZone
from models.chat.runs import Round, Run
from models.chat.threads import Message, Thread
from models.delivery.tables import Delivery, DeliveryKind, DeliveryState, SentMessage
from models.memory.tables import Note, NoteKind
from models.text.short_codes import CODE_LENGTH
from models.workspaces.tables import Group, Member, Workspace

MOST_ROUNDS = 400
_DIGEST_ROUNDS = 6
_DIGEST_AGE = timedelta(days=7)
_LONGEST_RUN = timedelta(hours=1)

_question, _answer, _other = aliased(Message), aliased(Message), aliased(Run)
_summaries = aliased(Note)
ROUNDS = (
    select(Run, _question, _answer)
    .join(_question, col(_question.id) == Run.question_id)
    .outerjoin(_answer, col(_answer.id) == Run.answer_id)
)

_latest_summary = (
    select(_summaries.id)
    .where(_summaries.thread_id == Thread.id, _summaries.kind == NoteKind.SUMMARY)
    .where(or_(col(_summaries.staged_by).is_(None), col(_summaries.staged_by) == bindparam("run")))
    .order_by(col(_summaries.through_seq).desc())
    .limit(1)
    .correlate(Thread)
    .scalar_subquery()
)
_any_note = exists().where(col(_summaries.workspace_id) == Thread.workspace_id).correlate(Thread)
_zone = func.coalesce(
    select(Member.timezone)
    .where(Member.workspace_id == Message.workspace_id, Member.user_id == Message.user_id)
    .correlate(Message)
    .scalar_subquery(),
    select(GroupZone.zone)
    .join(Group)
    .where(col(Group.chat_id) == Message.chat_id)
    .correlate(Message)
    .scalar_subquery(),
    select(func.nullif(Workspace.timezone, literal_column("'UTC'")))  # as it is until an operator chooses one
    .where(col(Workspace.id) == Message.workspace_id)
    .correlate(Message)
    .scalar_subquery(),
)
_OPENING = (
    select(Thread, Message, Note, _any_note)
    .add_columns(_zone)
    .select_from(Thread)
    .join(Message, col(Message.id) == bindparam("question"))
    .outerjoin(Note, col(Note.id) == _latest_summary)
    .where(col(Thread.id) == bindparam("thread"))
)

_in_thread = (
    select(_other.id)
    .where(_other.thread_id == bindparam("thread"))
    .where(_other.seq > bindparam("after"), _other.seq < bindparam("before"))
    .order_by(col(_other.seq).desc())
    .limit(MOST_ROUNDS)
)
_in_digest = (
    select(_other.id)
    .where(_other.workspace_id == bindparam("workspace"), _other.user_id == bindparam("user"))
    .where(_other.chat_id == bindparam("chat"), _other.topic_id == bindparam("topic"))
    .where(_other.created_at > bindparam("since"), _other.created_at < bindparam("began"))
    .where(_other.thread_id != bindparam("thread"), col(_other.ended_at).is_not(None))
    .order_by(col(_other.created_at).desc())
    .limit(bindparam("digest"))
)
_EARLIER = ROUNDS.where(col(Run.id).in_(union_all(_in_thread, _in_digest))).order_by(col(Run.seq))


def as_rounds(rows: Iterable[tuple[Run, Message, Any]]) -> list[Round]:
    return [Round(*row) for row in rows]


def _at(table: type[Thread] | type[Run], actor: Actor) -> ColumnElement[bool]:
    return and_(
        col(table.workspace_id) == actor.workspace_id,
        col(table.chat_id) == actor.address.chat_id,
        col(table.topic_id) == actor.address.topic_id,
    )


async def opening(tx: Tx, run: Run) -> tuple[Thread, Message, Note | None, bool]:
    """The run's thread, its question, the latest summary, and whether the workspace has any note."""
    return (await opening_with_zone(tx, run))[:4]


async def opening_with_zone(tx: Tx, run: Run) -> tuple[Thread, Message, Note | None, bool, str | None]:
    """Like `opening`, with the asker's time zone: their own, else the group's, else the workspace's."""
    [found] = await tx.run(_OPENING, thread=run.thread_id, question=run.question_id, run=run.id)
    return found


async def rounds_before(tx: Tx, run: Run, thread: Thread, summary: Note | None) -> list[Round]:
    """The thread's rounds that its summary does not cover, and those of its digest, oldest first."""
    values = {
        "thread": thread.id,
        "after": summary.through_seq if summary else 0,
        "before": run.seq,
        "workspace": thread.workspace_id,
        "user": thread.user_id,
        "chat": thread.chat_id,
        "topic": thread.topic_id,
        "since": thread.created_at - _DIGEST_AGE,
        "began": thread.created_at,
        "digest": _DIGEST_ROUNDS if thread.with_digest and not summary else 0,
    }
    return as_rounds(await tx.run(_EARLIER, **values))


async def latest_at(tx: Tx, actor: Actor) -> Thread | None:
    return await tx.first(select(Thread).where(_at(Thread, actor)).order_by(col(Thread.id).desc()))


async def run_of_message(tx: Tx, actor: Actor, telegram_id: int, *, from_bot: bool) -> Run | None:
    """The run that a message here asked for or came from: as its answer, its notice or its card."""
    chat_id = actor.address.chat_id
    subject = select(Delivery.subject_id).join(SentMessage)
    subject = subject.where(SentMessage.chat_id == chat_id, SentMessage.message_id == telegram_id)
    unrecorded = _unconfirmed(actor).where(~subject.exists().correlate(None))
    subjects: CompoundSelect[Any] = union_all(subject, unrecorded)
    proposed = select(Approval.subject_id).where(col(Approval.id).in_(subjects))
    asked = select(_other.id).join(Message, col(Message.id) == _other.question_id)
    asked = asked.where(Message.chat_id == chat_id, Message.telegram_id == telegram_id)
    query = select(Run).where(col(Run.id).in_(union_all(subjects, proposed) if from_bot else asked))
    return await tx.first(query.where(_at(Run, actor)).order_by(col(Run.seq).desc()))


def _unconfirmed(actor: Actor) -> SelectOfScalar[Any]:
    """Guesses the subject of a bot message whose Telegram id is not stored yet, or was never confirmed.

    It is that of the delivery being sent, which is the first in line, or else of the last unconfirmed one.
    """
    query = select(Delivery.subject_id).where(Delivery.chat_id == actor.address.chat_id)
    query = query.where(Delivery.topic_id == actor.address.topic_id, Delivery.kind != DeliveryKind.DOUBT)
    unsent = col(Delivery.state) != literal_column("'sent'")  # spelled as in its index
    query = query.where(unsent, col(Delivery.state).in_([DeliveryState.PENDING, DeliveryState.UNCERTAIN]))
    in_line = case((col(Delivery.state) == DeliveryState.PENDING, Delivery.seq))
    return query.order_by(in_line.nulls_last(), col(Delivery.seq).desc()).limit(1)


async def answered_since(tx: Tx, actor: Actor, since: datetime) -> Run | None:
    """The last run that was answered here, for anyone."""
    query = select(Run).where(_at(Run, actor), Run.created_at > since - _LONGEST_RUN)
    query = query.where(col(Run.answer_id).is_not(None), col(Run.ended_at) > since)
    return await tx.first(query.order_by(col(Run.ended_at).desc()))


async def last_answered_for(tx: Tx, actor: Actor) -> Run | None:
    query = select(Run).where(_at(Run, actor), Run.user_id == actor.user_id, col(Run.answer_id).is_not(None))
    return await tx.first(query.order_by(col(Run.created_at).desc()))


async def round_of(tx: Tx, run_id: UUID) -> Round:
    return Round(*(await tx.exec(ROUNDS.where(Run.id == run_id))).one())


async def by_code(tx: Tx, actor: Actor, code: str) -> Thread | None:
    """The thread with this short code, among those that a history search here can find."""
    address = actor.address
    query = select(Thread).where(Thread.workspace_id == actor.workspace_id, Thread.chat_id == address.chat_id)
    query = query if address.is_private else query.where(Thread.topic_id == address.topic_id)
    return await tx.first(query.where(func.right(cast(col(Thread.id), Text), CODE_LENGTH) == code))
