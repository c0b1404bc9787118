"""The Send again button: resends an unconfirmed or failed message, only when its reader asks."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from activities.desk import Desk
from activities.feature import Callback
from activities.update_context import CallbackContext, MessageContext
from infra.db import deliveries
from infra.db.database import Tx
from infra.logs import log
from models.delivery.tables import Delivery, DeliveryKind, DeliveryState
from models.effects import EffectCause
from models.rows import now
from models.telegram.types import Address, TelegramCause

_UNCONFIRMED = "Telegram did not confirm delivery of my last message. If it did not arrive, tap Send again."
_TOPIC_GONE = "I could not send an answer, because its topic was closed or deleted."
_NOTICES: dict[str, str] = {
    TelegramCause.BAD_REQUEST: "Telegram refused a message of mine. Please ask again in other words.",
    EffectCause.UNEXPECTED: "A message of mine may be missing or incomplete, because of a fault on my side.",
}
_SHOWN_FOR = timedelta(days=1)
_REASONS: dict[str | None, str] = {
    TelegramCause.BLOCKED: "I was blocked, or removed from the chat",
    TelegramCause.CHAT_GONE: "Telegram did not find the chat",
    TelegramCause.TOPIC_GONE: "its topic was closed or deleted",
    TelegramCause.REPLY_GONE: "the message that it replied to was deleted",
    TelegramCause.NO_RIGHTS: "I was not allowed to write here",
    TelegramCause.BAD_REQUEST: "Telegram refused it",
    TelegramCause.UNREACHABLE: "Telegram was unreachable for a day",
    EffectCause.UNEXPECTED: "there was a fault on my side",
}


async def report_unconfirmed(desk: Desk, tx: Tx, delivery_id: UUID, part: int, cause: str) -> None:
    delivery = await _close(tx, delivery_id, DeliveryState.UNCERTAIN, part, cause)
    if delivery and delivery.kind is not DeliveryKind.DOUBT:
        await _tell(desk, tx, delivery, delivery.address, _UNCONFIRMED, offer="Send again")


async def report_failure(desk: Desk, tx: Tx, delivery_id: UUID, part: int, cause: str) -> None:
    delivery = await _close(tx, delivery_id, DeliveryState.FAILED, part, cause)
    if delivery is None or delivery.kind is DeliveryKind.DOUBT:
        return
    if cause == TelegramCause.TOPIC_GONE and delivery.topic_id and delivery.kind is DeliveryKind.ANSWER:
        await _tell(desk, tx, delivery, Address(chat_id=delivery.chat_id), _TOPIC_GONE, offer="Send it here")
    elif cause in _NOTICES:
        await _tell(desk, tx, delivery, delivery.address, _NOTICES[cause])


async def _close(tx: Tx, delivery_id: UUID, state: DeliveryState, part: int, cause: str) -> Delivery | None:
    delivery = await tx.lock(Delivery, delivery_id)
    if delivery is None or delivery.state is not DeliveryState.PENDING:
        return None
    delivery.state, delivery.cause, delivery.first_part = state, cause, part
    log.warning("delivery_troubled", delivery_id=str(delivery.id), state=state, cause=cause)
    return delivery


async def _tell(desk: Desk, tx: Tx, delivery: Delivery, at: Address, notice: str, offer: str = "") -> None:
    if reader := delivery.reader:
        await desk.outbox.post(
            tx,
            f"doubt:{delivery.id}",
            reader.model_copy(update={"address": at}),
            notice,
            kind=DeliveryKind.DOUBT,
            keyboard=((SEND_AGAIN.button(offer, delivery.id),),) if offer else (),
            reply_to=delivery.reply_to if at == delivery.address else None,
        )


async def _resend(tapped: CallbackContext) -> str:
    delivery = await tapped.tx.lock(Delivery, tapped.row_id) if tapped.row_id else None
    if not delivery or delivery.reader is None or delivery.chat_id != tapped.address.chat_id:
        return "That message is no longer kept."
    if delivery.user_id != tapped.sender.id:
        return "Only the person that it was for can ask for it again."
    lost_its_topic = delivery.state is DeliveryState.FAILED and delivery.cause == TelegramCause.TOPIC_GONE
    if delivery.state is not DeliveryState.UNCERTAIN and not lost_its_topic:
        return "It has already been sent again."
    card_key = delivery.revises or delivery.key
    if (await deliveries.last_revision(tapped.tx, card_key) or 0) > delivery.seq:
        return "A newer version has replaced that message."
    fresh = delivery.model_dump(exclude={"id", "created_at", "seq", "key", "state", "cause", "keyboard"})
    again = Delivery(**fresh, key=f"again:{delivery.id}", keyboard=delivery.keyboard)
    if lost_its_topic:
        again.topic_id, again.reply_to, again.first_part = 0, None, 0
    elif delivery.kind is DeliveryKind.CONTROL and delivery.keyboard and not delivery.first_part:
        again.revises = card_key  # so that the card's later revisions find this copy
    delivery.state = DeliveryState.REPEATED
    await tapped.desk.outbox.add(tapped.tx, again)
    return "Sending it again."


async def status(said: MessageContext) -> Sequence[str]:
    troubled = await deliveries.troubled(said.tx, said.actor, since=now() - _SHOWN_FOR)
    return [f"A message from {delivery.created_at:%H:%M} UTC {_fate(delivery)}." for delivery in troubled]


def _fate(delivery: Delivery) -> str:
    if delivery.state is DeliveryState.UNCERTAIN:
        return "has unconfirmed delivery"
    return ": ".join(filter(None, ["could not be sent", _REASONS.get(delivery.cause)]))


SEND_AGAIN = Callback("again", _resend)
