"""One attempt to send a delivery. Each part is paced and has its own key in the ledger."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial

from activities.access.check import check_access
from activities.delivery.pacing import SendRateLimiter
from activities.delivery.unconfirmed import report_failure, report_unconfirmed
from activities.desk import Desk
from infra.db import chat_migrations, deliveries
from infra.db.database import Tx, is_outage
from infra.logs import log
from infra.telegram.render import render, render_one
from models.access import AccessCause
from models.delivery.tables import (
    WITHHELD,
    Delivery,
    DeliveryCause,
    DeliveryKind,
    DeliveryState,
    Receipt,
    SentMessage,
)
from models.effects import (
    Effect,
    EffectCause,
    EffectKind,
    Intent,
    Outcome,
    Rejected,
    Released,
    Succeeded,
    Unknown,
)
from models.failures import NotSent, Refused, Uncertain
from models.rows import now
from models.telegram.bot import BotCause
from models.telegram.parts import FilePart, Part, RichMode, RichPart
from models.telegram.types import ChatMigrated, TelegramCause

_GIVE_UP_AFTER = timedelta(hours=24)
_WAITS_FOR_A_TOKEN = (TelegramCause.BAD_TOKEN, BotCause.NO_TOKEN)  # however long it takes
_LONGEST_PAUSE_SECONDS = 30
_WAIT_IN_PLACE_SECONDS = 1.5  # a longer wait is left to the workflow's timer
_EDIT_KEYS = ("edit", "edit.2", "edit.3")  # one that a crash left open is harmless to make again
_QUICK_TO_RENDER = 1000  # characters; for fewer, a thread costs more than it saves


class DeliveryAttempt:
    def __init__(self, desk: Desk, delivery: Delivery, mode: RichMode) -> None:
        self._desk = desk
        self._limiter = desk.shared(SendRateLimiter)
        self._delivery = delivery
        self._text, self._keyboard = delivery.text, delivery.keyboard
        if delivery.sealed_secret:
            secret = desk.vault.open(delivery.sealed_secret, delivery.place)
            self._text, self._keyboard = delivery.replacing(WITHHELD, secret)
        self._is_answer = delivery.kind is DeliveryKind.ANSWER
        self._mode = delivery.rich or (mode if self._is_answer else RichMode.OFF)
        self._takes_several_sends = False
        self._booked = 0.0
        self._moved_to: int | None = None

    async def run(self) -> float | None:
        """The seconds to wait before trying again. None once the delivery has ended, one way or another."""
        try:
            return await self._send_parts()
        except Exception as error:
            if is_outage(error):
                raise
            # It would fail in the same way for ever, ahead of every later message in its chat.
            log.error("delivery_raised", delivery_id=str(self._delivery.id), error=error)
            return await self._end(Rejected(EffectCause.UNEXPECTED), self._delivery.first_part)

    async def _send_parts(self) -> float | None:
        delivery = self._delivery
        if delivery.revises and not isinstance(edited := await self._edit(delivery.revises), Rejected):
            return await self._end(edited, 0)
        if delivery.file_name and delivery.file_content:
            file = FilePart(name=delivery.file_name, content=delivery.file_content)
            return await self._end(await self._send(file, "0", last=True), 0)
        rendering = partial(render, self._text, self._mode, overflow_to_file=self._is_answer)
        parts = rendering() if len(self._text) < _QUICK_TO_RENDER else await asyncio.to_thread(rendering)
        self._takes_several_sends = len(parts) > 1 or isinstance(parts[0], RichPart)
        for number in range(delivery.first_part, len(parts)):
            outcome = await self._send_or_fall_back(parts[number], str(number), last=number == len(parts) - 1)
            if not isinstance(outcome, Succeeded):
                return await self._end(outcome, number)
        return None

    async def _send_or_fall_back(self, part: Part, name: str, *, last: bool) -> Outcome[Receipt]:
        outcome = await self._send(part, name, last=last)
        if isinstance(part, RichPart) and outcome == Rejected(TelegramCause.BAD_REQUEST):
            for number, text in enumerate(part.fallback, start=1):
                ends = last and number == len(part.fallback)
                outcome = await self._send(text, f"{name}.{number}", last=ends)
                if not isinstance(outcome, Succeeded):
                    break
        return outcome

    async def _send(self, part: Part, name: str, *, last: bool) -> Outcome[Receipt]:
        delivery = self._delivery

        async def send() -> int:
            return await self._desk.telegram.send(
                delivery.address,
                part,
                keyboard=self._keyboard if last else (),
                reply_to=delivery.reply_to if name in {"0", "0.1"} else None,
                silent=delivery.silent,
            )

        return await self._perform(name, send, last=last)

    async def _edit(self, original: str) -> Outcome[Receipt]:
        """Edits the original message. If that is rejected, the caller sends the text as a new message."""
        async with self._desk.db.transaction() as tx:
            card = await deliveries.lock_message(tx, original)
        if card is None:
            return Rejected(TelegramCause.MESSAGE_GONE)

        async def edit() -> int:
            try:
                await self._desk.telegram.edit(card.chat_id, card.message_id, text, keyboard=self._keyboard)
            except Uncertain as failure:  # the same edit twice shows the same text
                raise NotSent(failure.cause) from None
            return card.message_id

        text = await asyncio.to_thread(render_one, self._text)
        for name in _EDIT_KEYS:
            if not isinstance(outcome := await self._perform(name, edit, last=True), Unknown):
                break
        return outcome

    async def _perform(
        self, name: str, send: Callable[[], Awaitable[int]], *, last: bool
    ) -> Outcome[Receipt]:
        delivery = self._delivery
        intent = Intent(
            key=f"delivery:{delivery.id}:{name}",
            kind=EffectKind.TELEGRAM_SEND,
            result=Receipt,
            workspace_id=delivery.workspace_id,
            subject_id=delivery.subject_id or delivery.id,
        )
        admit = partial(self._admit, name in _EDIT_KEYS)
        while True:
            await self._limiter.wait_in_line()
            outcome = await self._desk.ledger.perform(
                intent, partial(self._call, send), admit=admit, record=partial(self._record, last)
            )
            match outcome:
                case Released(DeliveryCause.PACED, float(delay)) if delay < _WAIT_IN_PLACE_SECONDS:
                    await asyncio.sleep(delay)
                case _:
                    return outcome

    async def _admit(self, is_edit: bool, tx: Tx, _: Effect) -> None:
        current = await tx.lock(Delivery, self._delivery.id)
        if current is None or current.state is not DeliveryState.PENDING:
            raise Refused(DeliveryCause.WITHDRAWN)
        if current.chat_id != self._delivery.chat_id or current.rich not in (None, self._mode):
            raise NotSent(DeliveryCause.CHANGED, retry_after=0)
        if reader := current.reader:
            await check_access(tx, reader, even_if_paused=True)
        if self._takes_several_sends:
            current.rich = self._mode  # the parts must stay the same if the preference changes half-way
        self._booked = await self._limiter.book(
            tx, current.chat_id, is_edit=is_edit, can_wait=current.can_wait
        )

    async def _call(self, send: Callable[[], Awaitable[int]]) -> Receipt:
        await self._limiter.leave(self._booked)
        try:
            return Receipt(message_id=await send())
        except ChatMigrated as migration:
            self._moved_to = migration.new_chat_id
            raise NotSent(migration.cause, retry_after=0) from None
        except Refused as refusal:
            if refusal.cause == TelegramCause.BAD_TOKEN:  # Telegram did not even read the message
                raise NotSent(refusal.cause) from None
            raise

    async def _record(self, last: bool, tx: Tx, _: Effect, outcome: Outcome[Receipt]) -> None:
        delivery = self._delivery
        match outcome:
            case Succeeded(Receipt(message_id=message_id)):
                sent = SentMessage(chat_id=delivery.chat_id, message_id=message_id, delivery_id=delivery.id)
                await tx.insert_new(sent)
                if last:
                    await deliveries.finish(tx, delivery.id, DeliveryState.SENT)
            case Released(TelegramCause.FLOOD, retry_after):
                await self._limiter.hold(tx, delivery.chat_id, retry_after)

    async def _end(self, outcome: Outcome[Receipt], part: int) -> float | None:
        delivery, age = self._delivery, now() - self._delivery.created_at
        if isinstance(outcome, Succeeded):
            return None
        if await self._follow_move(outcome.cause):
            return 0
        if isinstance(outcome, Released) and part > delivery.first_part:
            async with self._desk.db.transaction() as tx:
                await deliveries.resume_at(tx, delivery.id, part)
        if isinstance(outcome, Released) and outcome.retry_after is not None:
            return outcome.retry_after  # waiting its turn is no failure, however old a message is
        if isinstance(outcome, Released) and (age < _GIVE_UP_AFTER or outcome.cause in _WAITS_FOR_A_TOKEN):
            return min(0.5 + age.total_seconds() / 4, _LONGEST_PAUSE_SECONDS)
        async with self._desk.db.transaction() as tx:
            report = report_unconfirmed if isinstance(outcome, Unknown) else report_failure
            await report(self._desk, tx, delivery.id, part, outcome.cause)
        return None

    async def _follow_move(self, cause: str) -> bool:
        """Follows a group to its new chat id, and returns whether it had one.

        A worker that read its address before the group changed id finds the old one unlinked.
        """
        if cause not in (TelegramCause.MIGRATED, AccessCause.GROUP_UNLINKED):
            return False
        old_id = self._delivery.chat_id
        async with self._desk.db.transaction() as tx:
            new_id = self._moved_to or await chat_migrations.current_id(tx, old_id) or old_id
            if new_id != old_id:
                await chat_migrations.move(tx, old_id, new_id)
        return new_id != old_id
