"""The sender's declarations."""

from activities.delivery import doubts
from activities.delivery.sender import DeliveryActivities
from activities.desk import Desk
from activities.feature import Chore, Feature
from infra.db import pace
from infra.telegram.settings import TelegramSettings


async def _forget_idle_chats(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        await pace.forget_idle(tx)


FEATURE = Feature(
    order=95,
    settings=[TelegramSettings],
    activities=[DeliveryActivities],
    chores=[Chore(_forget_idle_chats, every=3600)],
    callbacks=[doubts.SEND_AGAIN],
    status=doubts.status,
)
