"""The outbox's queries."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import literal_column, or_, update
from sqlmodel import col, select

from infra.db.database import Tx
from models.access import Actor
from models.deliveries import Delivery, DeliveryKind, DeliveryState, SentMessage

# Spelled as in the index: a prepared plan cannot match a parameter against a partial index.
_UNSENT = col(Delivery.state) != literal_column("'sent'")
_PENDING = col(Delivery.state) == DeliveryState.PENDING


async def chats_awaiting(tx: Tx, ref: UUID) -> list[int]:
    """Where this delivery, or one about this subject, has yet to go."""
    ours = or_(col(Delivery.id) == ref, col(Delivery.subject_id) == ref)
    return await tx.all(select(Delivery.chat_id).where(ours, _PENDING).distinct())


async def pending_in(tx: Tx, chat_id: int) -> list[Delivery]:
    query = select(Delivery).where(Delivery.chat_id == chat_id, _UNSENT, _PENDING)
    return await tx.all(query.order_by(col(Delivery.seq)))


async def by_key(tx: Tx, key: str) -> Delivery | None:
    return await tx.first(select(Delivery).where(Delivery.key == key))


async def by_message(tx: Tx, chat_id: int, message_id: int) -> Delivery | None:
    """The delivery that a message of the bot's came from."""
    query = select(Delivery).join(SentMessage)
    return await tx.first(query.where(SentMessage.chat_id == chat_id, SentMessage.message_id == message_id))


async def last_message_id(tx: Tx, key: str) -> int | None:
    query = select(SentMessage.message_id).join(Delivery).where(Delivery.key == key)
    return await tx.first(query.order_by(col(SentMessage.message_id).desc()))


async def finish(tx: Tx, delivery_id: UUID, state: DeliveryState, cause: str | None = None) -> bool:
    """False if it was no longer pending."""
    pending = update(Delivery).where(col(Delivery.id) == delivery_id, _PENDING)
    return (await tx.exec(pending.values(state=state, cause=cause))).rowcount > 0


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
