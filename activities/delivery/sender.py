"""The one sender. A chat's messages leave in order, each part under its own key in the ledger."""

import asyncio
from datetime import timedelta
from weakref import WeakValueDictionary

from temporalio import activity

from activities.access.check import check_access
from activities.delivery.doubts import admit_doubt
from activities.desk import Desk
from activities.feature import Activities
from infra.db import deliveries
from infra.db.database import Tx
from infra.telegram.render import render, render_one
from models.deliveries import Delivery, DeliveryCause, DeliveryKind, DeliveryState, Receipt, SentMessage
from models.effects import Effect, EffectKind, Intent, Outcome, Rejected, Released, Succeeded, Unknown
from models.failures import NotSent, Refused, Uncertain
from models.parts import Part, RichPart
from models.payloads import Ref
from models.rows import now
from models.telegram import TelegramCause

_GIVE_UP_AFTER = timedelta(hours=24)
_LONGEST_PAUSE_SECONDS = 30


class DeliveryActivities(Activities):
    @activity.defn
    async def deliver(self, ref: Ref) -> float | None:
        """Sends this delivery, or those about this subject. Returns the seconds to wait if some are left."""
        async with self.desk.db.transaction() as tx:
            chats = await deliveries.chats_awaiting(tx, ref.id)
        pauses = [await self.desk.shared(Sender).flush(chat_id) for chat_id in chats]
        return min((pause for pause in pauses if pause is not None), default=None)


class Sender:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def flush(self, chat_id: int) -> float | None:
        """Sends all that is pending there, whoever posted it, which keeps the order across workers."""
        async with self._turns.setdefault(chat_id, asyncio.Lock()):
            async with self._desk.db.transaction() as tx:
                pending = await deliveries.pending_in(tx, chat_id)
            for delivery in pending:
                if (pause := await _Sending(self._desk, delivery).run()) is not None:
                    return pause
        return None


class _Sending:
    def __init__(self, desk: Desk, delivery: Delivery) -> None:
        self._desk = desk
        self._delivery = delivery

    async def run(self) -> float | None:
        """None once the delivery has ended, one way or another."""
        delivery = self._delivery
        if delivery.revises and not isinstance(edited := await self._edit(delivery.revises), Rejected):
            return await self._end(edited, 0)
        parts = await asyncio.to_thread(
            render, delivery.text, delivery.rich, overflow_to_file=delivery.kind is DeliveryKind.ANSWER
        )
        if not parts:
            return await self._end(Rejected(DeliveryCause.EMPTY), 0)
        for number in range(delivery.first_part, len(parts)):
            outcome = await self._send_or_fall_back(parts[number], str(number), last=number == len(parts) - 1)
            if not isinstance(outcome, Succeeded):
                return await self._end(outcome, number)
        return None

    async def _send_or_fall_back(self, part: Part, name: str, *, last: bool) -> Outcome[Receipt]:
        outcome = await self._send(part, name, last=last)
        if isinstance(part, RichPart) and outcome == Rejected(TelegramCause.BAD_REQUEST):
            for number, text in enumerate(part.fallback, start=1):
                outcome = await self._send(
                    text, f"{name}.{number}", last=last and number == len(part.fallback)
                )
                if not isinstance(outcome, Succeeded):
                    break
        return outcome

    async def _send(self, part: Part, name: str, *, last: bool) -> Outcome[Receipt]:
        delivery = self._delivery

        async def call() -> Receipt:
            message_id = await self._desk.telegram.send(
                delivery.address,
                part,
                keyboard=delivery.keyboard if last else (),
                reply_to=delivery.reply_to if name in {"0", "0.1"} else None,
                silent=delivery.silent,
            )
            return Receipt(message_id=message_id)

        async def record(tx: Tx, _: Effect, outcome: Outcome[Receipt]) -> None:
            if isinstance(outcome, Succeeded):
                message_id = outcome.value.message_id
                await tx.insert_new(
                    SentMessage(chat_id=delivery.chat_id, message_id=message_id, delivery_id=delivery.id)
                )
                if last:
                    await deliveries.finish(tx, delivery.id, DeliveryState.SENT)

        return await self._desk.ledger.perform(self._intent(name), call, admit=self._admit, record=record)

    async def _edit(self, original: str) -> Outcome[Receipt]:
        """If it is rejected, the text goes as a new message instead."""
        delivery = self._delivery
        async with self._desk.db.transaction() as tx:
            message_id = await deliveries.last_message_id(tx, original)

        async def call() -> Receipt:
            if message_id is None:
                raise Refused(TelegramCause.MESSAGE_GONE)
            try:
                text = render_one(delivery.text)
                await self._desk.telegram.edit(delivery.chat_id, message_id, text, keyboard=delivery.keyboard)
            except Uncertain as failure:  # the same edit twice shows the same text
                raise NotSent(failure.cause) from None
            return Receipt(message_id=message_id)

        return await self._desk.ledger.perform(self._intent("edit"), call, admit=self._admit)

    def _intent(self, name: str) -> Intent[Receipt]:
        delivery = self._delivery
        return Intent(
            key=f"delivery:{delivery.id}:{name}",
            kind=EffectKind.TELEGRAM_SEND,
            result=Receipt,
            workspace_id=delivery.workspace_id,
            subject_id=delivery.subject_id or delivery.id,
        )

    async def _admit(self, tx: Tx, _: Effect) -> None:
        current = await tx.lock(Delivery, self._delivery.id)
        if current is None or current.state is not DeliveryState.PENDING:
            raise Refused(DeliveryCause.WITHDRAWN)
        if reader := current.reader:
            await check_access(tx, reader, even_if_paused=True)

    async def _end(self, outcome: Outcome[Receipt], part: int) -> float | None:
        age = now() - self._delivery.created_at
        if isinstance(outcome, Released) and age < _GIVE_UP_AFTER:
            backoff = min(0.5 + age.total_seconds() / 4, _LONGEST_PAUSE_SECONDS)
            return backoff if outcome.retry_after is None else outcome.retry_after
        async with self._desk.db.transaction() as tx:
            if isinstance(outcome, Succeeded):
                await deliveries.finish(tx, self._delivery.id, DeliveryState.SENT)
            elif isinstance(outcome, Unknown):
                await admit_doubt(self._desk, tx, self._delivery.id, part, outcome.cause)
            else:
                await deliveries.finish(tx, self._delivery.id, DeliveryState.FAILED, outcome.cause)
        return None
