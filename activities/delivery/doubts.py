"""A message that may or may not have arrived is sent again only if its reader asks, and then once."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from activities.desk import Desk
from activities.exchange import Said, Tapped
from activities.feature import Callback
from infra.db import deliveries
from infra.db.database import Tx
from models.deliveries import Delivery, DeliveryKind, DeliveryState
from models.rows import now

_NOTICE = "Telegram did not confirm delivery of my last message. If it did not arrive, tap Send again."
_SHOWN_FOR = timedelta(days=1)


async def admit_doubt(desk: Desk, tx: Tx, delivery_id: UUID, part: int, cause: str) -> None:
    delivery = await tx.lock(Delivery, delivery_id)
    if delivery is None or delivery.state is not DeliveryState.PENDING:
        return
    delivery.state, delivery.cause, delivery.first_part = DeliveryState.UNCERTAIN, cause, part
    if delivery.reader and delivery.kind is not DeliveryKind.DOUBT:
        await desk.outbox.post(
            tx,
            f"doubt:{delivery.id}",
            delivery.reader,
            _NOTICE,
            kind=DeliveryKind.DOUBT,
            keyboard=((SEND_AGAIN.button("Send again", delivery.id),),),
            reply_to=delivery.reply_to,
        )


async def _send_again(tapped: Tapped) -> str:
    delivery = tapped.row_id and await tapped.tx.lock(Delivery, tapped.row_id)
    if not delivery or delivery.reader is None or delivery.address != tapped.address:
        return "That message is no longer kept."
    if delivery.user_id != tapped.sender.id:
        return "Only the person that it was for can ask for it again."
    if delivery.state is not DeliveryState.UNCERTAIN:
        return "It has already been sent again."
    fresh = delivery.model_dump(exclude={"id", "created_at", "seq", "key", "state", "cause", "keyboard"})
    again = Delivery(**fresh, key=f"again:{delivery.id}", keyboard=delivery.keyboard)
    delivery.state = DeliveryState.REPEATED
    await tapped.desk.outbox.add(tapped.tx, again)
    return "Sending it again."


async def status(said: Said) -> Sequence[str]:
    troubled = await deliveries.troubled(said.tx, said.actor, since=now() - _SHOWN_FOR)
    return [
        f"A message from {delivery.created_at:%H:%M} UTC "
        + ("has unconfirmed delivery." if delivery.state is DeliveryState.UNCERTAIN else "could not be sent.")
        for delivery in troubled
    ]


SEND_AGAIN = Callback("again", _send_again)
