"""The backlog of a workspace that floods, which keeps its neighbours from waiting behind it.

Telegram has one feed for the whole bot, and gives the next batch only once the last is acknowledged. So a
flood's updates are stored in bulk, unhandled, and the feed moves on. They are then handled in their order, at
a pace that leaves room for everyone else.
"""

import asyncio
import json
from collections import Counter, deque
from collections.abc import Sequence
from typing import NoReturn
from uuid import UUID

from activities.desk import Desk
from activities.intake.forwards import comments_on_forwards
from activities.intake.inbox import handle_from_backlog, receive
from infra.db import inbox
from infra.throttle import Throttle
from models.telegram.inbox import Update, UpdateState
from models.telegram.types import RawUpdate

_FLOOD = 20  # updates of one workspace in one batch; an album has at most 10
_STRANGERS = UUID(int=0)  # stands for the workspace of chats that have none


class Backlog:
    """Queues of stored updates, one for each flooding workspace. Only the polling process has one.

    The updates are in PostgreSQL, and this keeps their order.
    """

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._queues: dict[UUID, deque[tuple[UUID, bool]]] = {}  # each row, and if forwards follow it
        self._queue_of: dict[int, UUID] = {}  # a chat keeps its queue, even if its workspace changes
        self._has_work = asyncio.Event()

    async def load(self) -> None:
        async with self._desk.db.transaction() as tx:
            stored = await inbox.backlog(tx)
        comments = comments_on_forwards(
            [RawUpdate(id=each.update_id, body=each.body or "{}") for each in stored]
        )
        for update in stored:
            self._enqueue(update, update.update_id in comments)

    async def accept(self, batch: Sequence[RawUpdate]) -> None:
        """Returns once every update is durable."""
        comments = comments_on_forwards(batch) if len(batch) > 1 else set()
        flood = await self._flood_in(batch) if self._queues or len(batch) >= _FLOOD else {}
        if flood:
            async with self._desk.db.transaction() as tx:
                new = await inbox.insert_new(tx, list(flood.values()))
            for update in flood.values():
                if update.id in new:
                    self._enqueue(update, update.update_id in comments)
        for raw in batch:
            if raw.id not in flood:
                await receive(self._desk, raw, before_forwards=raw.id in comments)

    async def keep_draining(self) -> NoReturn:
        while True:
            await self._has_work.wait()
            await self._drain()
            self._has_work.clear()

    async def handle_leftovers(self) -> None:
        """Handles the backlog that a polling process left behind, after a switch to webhooks."""
        await self.load()
        await self._drain()

    async def _drain(self) -> None:
        throttle = Throttle()
        while self._queues:
            for workspace_id, queue in list(self._queues.items()):
                row_id, before_forwards = queue[0]
                started_work = await handle_from_backlog(self._desk, row_id, before_forwards=before_forwards)
                queue.popleft()
                if not queue:
                    del self._queues[workspace_id]
                    self._queue_of = {chat: of for chat, of in self._queue_of.items() if of != workspace_id}
                await throttle.pause(started_work=started_work)

    async def _flood_in(self, batch: Sequence[RawUpdate]) -> dict[int, Update]:
        """The updates of this batch that go to the backlog, by id. Empty if there is only one workspace."""
        chats = {raw.id: _chats_of(raw.body) for raw in batch}
        async with self._desk.db.transaction() as tx:
            if not (self._queues or await inbox.has_several_workspaces(tx)):
                return {}
            known = await inbox.workspaces_of(tx, {chat for each in chats.values() for chat in each})
        known |= self._queue_of
        owners: dict[int, UUID] = {}
        for update_id, its_chats in chats.items():
            owners[update_id] = next((known[chat] for chat in its_chats if chat in known), _STRANGERS)
            known |= dict.fromkeys(its_chats, owners[update_id])
        flooding = {*self._queues, *(of for of, count in Counter(owners.values()).items() if count >= _FLOOD)}
        bot_id, deferred = self._desk.telegram.bot_id, UpdateState.DEFERRED
        return {
            raw.id: Update(
                bot_id=bot_id, update_id=raw.id, state=deferred, body=raw.body, backlog_of=owners[raw.id]
            )
            for raw in batch
            if owners[raw.id] in flooding
        }

    def _enqueue(self, update: Update, before_forwards: bool) -> None:
        workspace_id = update.backlog_of or _STRANGERS
        self._queues.setdefault(workspace_id, deque()).append((update.id, before_forwards))
        self._queue_of |= dict.fromkeys(_chats_of(update.body or "{}"), workspace_id)
        self._has_work.set()


def _chats_of(body: str) -> list[int]:
    """An update's chat, and its other id if it is a group that is becoming a supergroup."""
    for content in json.loads(body).values():
        match content:
            case {"chat": {"id": int(chat_id)}} | {"message": {"chat": {"id": int(chat_id)}}}:
                other_id = content.get("migrate_to_chat_id") or content.get("migrate_from_chat_id")
                return [chat_id, other_id] if isinstance(other_id, int) else [chat_id]
    return []
