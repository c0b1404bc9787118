"""Queries about questions that come in pieces, and about edits."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import delete, exists, null, or_, update
from sqlmodel import col, select

from infra.db.database import Tx, matching
from models.access import Actor
from models.chat.pieces import Piece
from models.chat.runs import Run, RunState
from models.chat.threads import Message, Speaker
from models.rows import columns_of
from models.telegram.types import Incoming

_NEWEST_OPEN = (
    select(Run)
    .where(*matching(Run, "workspace_id", "user_id", "chat_id", "topic_id"))
    .where(col(Run.ended_at).is_(None))
    .order_by(col(Run.seq).desc())
    .limit(1)
    .with_for_update(key_share=True)
)
_GATHERING = _NEWEST_OPEN.where(Run.state == RunState.QUEUED, col(Run.gather_until).is_not(None))


async def lock_gathering_run(tx: Tx, actor: Actor) -> Run | None:
    """This person's newest run here that has not yet read its question."""
    return await tx.first(_GATHERING, **columns_of(actor))


async def lock_newest_open_run(tx: Tx, actor: Actor) -> Run | None:
    return await tx.first(_NEWEST_OPEN, **columns_of(actor))


async def was_asked(tx: Tx, message: Incoming) -> bool:
    """Whether the message is a question to the assistant, or a piece of one."""
    chat_id, telegram_id = message.address.chat_id, message.message_id
    as_question = exists().where(
        col(Message.chat_id) == chat_id,
        col(Message.telegram_id) == telegram_id,
        col(Message.thread_id).is_not(None),
    )
    as_piece = exists().where(
        col(Piece.chat_id) == chat_id,
        col(Piece.telegram_id) == telegram_id,
        col(Piece.question_id).is_not(None),
    )
    return bool(await tx.first(select(or_(as_question, as_piece))))


async def remove_overheard(tx: Tx, message: Incoming) -> None:
    """What was kept of a message before it became a question."""
    chat_id, telegram_id = message.address.chat_id, message.message_id
    captured = delete(Message).where(col(Message.chat_id) == chat_id, col(Message.telegram_id) == telegram_id)
    await tx.exec(captured.where(col(Message.thread_id).is_(None)))
    loose = delete(Piece).where(col(Piece.chat_id) == chat_id, col(Piece.telegram_id) == telegram_id)
    await tx.exec(loose.where(col(Piece.question_id).is_(None)))


async def of_question(tx: Tx, question_id: UUID) -> list[Piece]:
    return await tx.all(select(Piece).where(Piece.question_id == question_id).order_by(col(Piece.seq)))


async def adopt(tx: Tx, actor: Actor, album_id: str, question_id: UUID) -> None:
    loose = update(Piece).where(
        col(Piece.question_id).is_(None),
        col(Piece.chat_id) == actor.address.chat_id,
        col(Piece.user_id) == actor.user_id,
        col(Piece.album_id) == album_id,
    )
    await tx.exec(loose.values(question_id=question_id))


async def remove_loose(tx: Tx, before: datetime) -> None:
    await tx.exec(delete(Piece).where(col(Piece.question_id).is_(None), col(Piece.created_at) < before))


async def drop_images(tx: Tx, question_id: UUID) -> None:
    """A retry downloads them again."""
    pictures = update(Piece).where(col(Piece.question_id) == question_id, col(Piece.image).is_not(None))
    await tx.exec(pictures.values(image=null(), read=False))


async def by_telegram_id(tx: Tx, chat_id: int, telegram_id: int) -> Piece | None:
    return await tx.first(select(Piece).where(Piece.chat_id == chat_id, Piece.telegram_id == telegram_id))


async def reword(tx: Tx, chat_id: int, telegram_id: int, text: str) -> None:
    written = update(Message).where(
        col(Message.chat_id) == chat_id,
        col(Message.telegram_id) == telegram_id,
        col(Message.speaker) == Speaker.PERSON,
    )
    await tx.exec(written.values(text=text))
