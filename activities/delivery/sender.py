"""The sender. A chat's messages leave in order, from any worker, except that those that can wait go last."""

import asyncio
from uuid import UUID
from weakref import WeakValueDictionary

from temporalio import activity

from activities.delivery.attempt import DeliveryAttempt
from activities.desk import Desk
from activities.feature import Activities
from infra.db import deliveries
from infra.db.deliveries import Waiting
from infra.telegram.settings import TelegramSettings
from infra.temporal.shielding import shielded
from models.delivery.tables import Delivery
from models.payloads import Ref


class DeliveryActivities(Activities):
    @activity.defn(name="deliver")
    @shielded
    async def deliver(self, ref: Ref) -> float | None:
        """Sends this delivery, or those about this subject. Returns the seconds to wait if some are left."""
        return await self.desk.shared(Sender).deliver(ref.id)


class Sender:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def deliver(self, ref: UUID) -> float | None:
        waiting = await self._waiting(ref)
        chats = {delivery.chat_id for delivery, _ in waiting}
        pauses = await asyncio.gather(*(self._flush(chat_id, ref, waiting) for chat_id in chats))
        return min((pause for pause in pauses if pause is not None), default=None)

    async def _flush(self, chat_id: int, ref: UUID, waiting: list[Waiting]) -> float | None:
        turn = self._turns.setdefault(chat_id, asyncio.Lock())
        overtaken = turn.locked()
        usual = self._desk.configured(TelegramSettings).telegram_rich_messages
        async with turn:
            pending = await self._waiting(ref) if overtaken else waiting
            queue = [(delivery, preferred) for delivery, preferred in pending if delivery.chat_id == chat_id]
            for place, (delivery, preferred) in enumerate(queue, start=1):
                pause = await DeliveryAttempt(self._desk, delivery, preferred or usual).run()
                if pause is not None and not await self._merged_into_newer(delivery):
                    await self._merge_edits([behind for behind, _ in queue[place:]])
                    return pause
        return None

    async def _merge_edits(self, held_up: list[Delivery]) -> None:
        """Keeps only the last edit of each message. None of these is under way, since one ahead waits."""
        last = {delivery.revises: delivery for delivery in held_up}
        for delivery in held_up:
            if delivery is not last[delivery.revises]:
                await self._merged_into_newer(delivery)

    async def _merged_into_newer(self, delivery: Delivery) -> bool:
        if delivery.revises is None:
            return False
        async with self._desk.db.transaction() as tx:
            return await deliveries.cancel_if_superseded(tx, delivery)

    async def _waiting(self, ref: UUID) -> list[Waiting]:
        async with self._desk.db.transaction() as tx:
            return await deliveries.up_to(tx, ref)
