"""The sender's declarations."""

from activities.delivery import unconfirmed
from activities.delivery.sender import DeliveryActivities
from activities.desk import Desk
from activities.feature import Feature, PeriodicTask
from infra.db import pacing
from infra.telegram.settings import TelegramSettings


async def _forget_idle_chats(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        await pacing.forget_idle(tx)


FEATURE = Feature(
    order=95,
    settings=[TelegramSettings],
    activities=[DeliveryActivities],
    chores=[PeriodicTask(_forget_idle_chats, every=3600)],
    callbacks=[unconfirmed.SEND_AGAIN],
    status=unconfirmed.status,
)
