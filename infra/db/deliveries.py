"""The outbox's queries."""

import asyncio
import time
from datetime import datetime
from uuid import UUID

from sqlalchemy import BindParameter, bindparam, func, literal_column, or_, update
from sqlalchemy.orm import aliased
from sqlmodel import col, select

from infra.db.database import Tx, table_of
from models.access import Actor
from models.chat.runs import Run
from models.delivery.tables import Delivery, DeliveryKind, DeliveryState, SentMessage
from models.effects import Effect, EffectKind, EffectState
from models.telegram.parts import RichMode
from models.telegram.types import Address
from models.workspaces.tables import Workspace

Waiting = tuple[Delivery, RichMode | None]  # with its workspace's preference

_RECEIPT_SECONDS = 3
# Spelled as in the index: a prepared plan cannot match a parameter against a partial index.
_UNSENT = col(Delivery.state) != literal_column("'sent'")
_PENDING = col(Delivery.state) == DeliveryState.PENDING

_REF: BindParameter[UUID] = bindparam("ref")
_ours = aliased(Delivery)
_LAST_OF_OURS = (
    select(_ours.chat_id, func.max(_ours.seq).label("seq"))
    .where(or_(col(_ours.id) == _REF, col(_ours.subject_id) == _REF))
    .where(_ours.state == DeliveryState.PENDING)
    .group_by(col(_ours.chat_id))
    .subquery()
)
_UP_TO = (
    select(Delivery, col(Workspace.rich_messages))
    .join(_LAST_OF_OURS, _LAST_OF_OURS.c.chat_id == Delivery.chat_id)
    .outerjoin(Workspace, col(Workspace.id) == Delivery.workspace_id)
    .where(_UNSENT, _PENDING, Delivery.seq <= _LAST_OF_OURS.c.seq)
    .where(~col(Delivery.can_wait) | (col(Delivery.id) == _REF) | (col(Delivery.subject_id) == _REF))
    .order_by(col(Delivery.can_wait), col(Delivery.seq))
)
_FINISH = (
    update(table_of(Delivery))
    .where(col(Delivery.id) == bindparam("delivery"), _PENDING)
    .returning(col(Delivery.id))
)


async def up_to(tx: Tx, ref: UUID) -> list[Waiting]:
    """The pending deliveries with this id or subject, and the urgent ones ahead of them in their chats."""
    return await tx.run(_UP_TO, ref=ref)


async def by_key(tx: Tx, key: str) -> Delivery | None:
    return await tx.first(select(Delivery).where(Delivery.key == key))


async def by_message(tx: Tx, chat_id: int, message_id: int) -> Delivery | None:
    """The delivery that a message of the bot's came from.

    A tap or a reply can arrive before Telegram's receipt is stored, so this waits a moment for an open send.
    """
    query = select(Delivery).join(SentMessage)
    query = query.where(SentMessage.chat_id == chat_id, SentMessage.message_id == message_id)
    give_up_at = time.monotonic() + _RECEIPT_SECONDS
    while not (found := await tx.first(query)):
        if time.monotonic() > give_up_at or not await _is_sending(tx, chat_id):
            return await tx.first(query)
        await asyncio.sleep(0.05)
    return found


async def _is_sending(tx: Tx, chat_id: int) -> bool:
    about = col(Effect.subject_id) == func.coalesce(Delivery.subject_id, Delivery.id)
    query = select(Effect.id).join(Delivery, about).where(Delivery.chat_id == chat_id, _UNSENT, _PENDING)
    query = query.where(Effect.kind == EffectKind.TELEGRAM_SEND, Effect.state == EffectState.RESERVED)
    return await tx.first(query) is not None


async def last_message_id(tx: Tx, key: str) -> int | None:
    message = await _showing(tx, key)
    return message.message_id if message else None


async def lock_message(tx: Tx, key: str) -> SentMessage | None:
    """The message that shows this post now, held against anyone else who would edit it."""
    await tx.first(select(Delivery.id).where(Delivery.key == key).with_for_update(key_share=True))
    return await _showing(tx, key)


async def _showing(tx: Tx, key: str) -> SentMessage | None:
    """The latest Telegram message that shows this post. A failed edit is sent as a new message."""
    query = (
        select(SentMessage).join(Delivery).where(or_(col(Delivery.key) == key, col(Delivery.revises) == key))
    )
    return await tx.first(query.order_by(col(SentMessage.message_id).desc()))


async def last_revision(tx: Tx, key: str) -> int | None:
    return await tx.first(select(func.max(Delivery.seq)).where(Delivery.revises == key))


async def cancel_if_superseded(tx: Tx, revision: Delivery) -> bool:
    """Cancels a revision that has yet to leave, if a newer one of the same message was posted."""
    newest = await last_revision(tx, revision.revises) if revision.revises else None
    return (newest or 0) > revision.seq and await finish(tx, revision.id, DeliveryState.CANCELLED)


async def runs_awaiting(tx: Tx, user_id: int, address: Address) -> list[Run]:
    """This person's runs here whose answers have yet to leave."""
    query = select(Run).join(Delivery, col(Delivery.subject_id) == Run.id)
    query = query.where(Delivery.chat_id == address.chat_id, _UNSENT, _PENDING)
    query = query.where(Delivery.kind == DeliveryKind.ANSWER)
    return await tx.all(query.where(Run.user_id == user_id, Run.topic_id == address.topic_id))


async def lock_unsent_answer(tx: Tx, subject_id: UUID) -> Delivery | None:
    query = select(Delivery).where(Delivery.subject_id == subject_id, Delivery.kind == DeliveryKind.ANSWER)
    return await tx.first(query.where(_PENDING).with_for_update(key_share=True))


async def has_left(tx: Tx, delivery: Delivery) -> bool:
    """Whether any part of it has reached Telegram, or may have."""
    query = select(Effect.id).where(
        Effect.subject_id == delivery.subject_id,
        col(Effect.key).startswith(f"delivery:{delivery.id}:"),
        col(Effect.state).not_in([EffectState.RELEASED, EffectState.REJECTED]),
    )
    return await tx.first(query) is not None


async def resume_at(tx: Tx, delivery_id: UUID, part: int) -> None:
    """Records the first part that is still unsent, so that the next attempt can start there."""
    behind = update(Delivery).where(
        col(Delivery.id) == delivery_id, _PENDING, col(Delivery.first_part) < part
    )
    await tx.exec(behind.values(first_part=part))


async def finish(tx: Tx, delivery_id: UUID, state: DeliveryState, cause: str | None = None) -> bool:
    """False if it was no longer pending."""
    return bool(await tx.run(_FINISH, delivery=delivery_id, state=state, cause=cause, file_content=None))


async def troubled(tx: Tx, reader: Actor, since: datetime) -> list[Delivery]:
    query = select(Delivery).where(
        Delivery.workspace_id == reader.workspace_id,
        Delivery.user_id == reader.user_id,
        Delivery.chat_id == reader.address.chat_id,
        _UNSENT,
        col(Delivery.state).in_([DeliveryState.UNCERTAIN, DeliveryState.FAILED]),
        Delivery.kind != DeliveryKind.DOUBT,
        Delivery.created_at > since,
    )
    return await tx.all(query.order_by(col(Delivery.seq).desc()).limit(5))
