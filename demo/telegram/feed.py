"""Hands updates to the bot, by long poll or webhook, again and again until it confirms them."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

import aiohttp

from demo.standin import Payload, StandIn
from demo.telegram.rules import Json, Rejection, bad_request

ONLY_IF_NAMED = {"stopped_message_generation", "chat_member", "message_reaction"}
WEBHOOK_RETRY_SECONDS = 0.2
WEBHOOK_CONNECTIONS = 40


class Feed:
    def __init__(self, server: StandIn) -> None:
        self._server = server
        self.next_id = 1000
        self.sent: dict[int, Json] = {}
        self.pending: list[int] = []
        self.allowed: list[str] = []
        self.webhook_url = ""
        self.webhook_secret = ""
        self.webhook_error: str | None = None
        # The local server that the webhook's public address leads to. Without one nothing is posted.
        self.webhook_proxy: str | None = None
        self._repeats: set[int] = set()
        self._posting: set[int | None] = set()  # chats
        self._poll = 0

    def push(self, update: Json) -> int:
        """The update's id, or 0 when the bot has not asked for its kind."""
        kind = next(iter(update), "")
        if kind not in self.allowed if self.allowed else kind in ONLY_IF_NAMED:
            return 0
        return self.force(update)

    def force(self, update: Json) -> int:
        update_id, self.next_id = self.next_id, self.next_id + 1
        self.sent[update_id] = {"update_id": update_id, **update}
        self.pending.append(update_id)
        self._server.changed()
        return update_id

    def repeat(self, update_id: int) -> None:
        self.pending = sorted({*self.pending, update_id})
        self._repeats.add(update_id)
        self._server.changed()

    async def poll(self, call: Payload, connected: Callable[[], bool]) -> list[Json]:
        if self.webhook_url:
            raise Rejection(409, "Conflict: can't use getUpdates method while webhook is active")
        self.allowed = call.get("allowed_updates", self.allowed)
        self._confirm(call.get("offset", 0))
        self._poll = mine = self._poll + 1
        self._server.changed()
        with suppress(TimeoutError):
            await self._server.until(
                lambda: self.pending or self._poll != mine or self.webhook_url, call.get("timeout", 0)
            )
        if self.webhook_url:
            raise Rejection(409, "Conflict: terminated by setWebhook request")
        if self._poll != mine:
            raise Rejection(409, "Conflict: terminated by other getUpdates request")
        batch = self.pending[: min(call.get("limit", 100), 100)]
        if connected():
            self._repeats.difference_update(batch)
        return [self.sent[update_id] for update_id in batch]

    def _confirm(self, offset: int) -> None:
        # An offset from before the ids started afresh confirms nothing.
        if offset <= self.next_id:
            self.pending = [each for each in self.pending if each >= offset or each in self._repeats]

    def set_webhook(self, call: Payload) -> None:
        url, secret = call.get("url", ""), call.get("secret_token", "")
        if url and not url.startswith("https://"):
            raise bad_request("bad webhook: An HTTPS URL must be provided for webhook")
        if not re.fullmatch(r"[A-Za-z0-9_-]{0,256}", secret):
            raise bad_request("secret token contains unallowed characters")
        self.webhook_url, self.webhook_secret, self.webhook_error = url, secret, None
        self.allowed = call.get("allowed_updates", self.allowed)
        if call.get("drop_pending_updates"):
            self.pending.clear()

    async def post_webhooks(self) -> None:
        """Several at once, but those of one chat in order."""
        async with aiohttp.ClientSession() as http, asyncio.TaskGroup() as posts:
            while True:
                update_id = await self._server.until(self._next_to_post, None)
                self._posting.add(_chat_of(self.sent[update_id]))
                posts.create_task(self._deliver(http, update_id))

    def _next_to_post(self) -> int | None:
        if not (self.webhook_url and self.webhook_proxy) or len(self._posting) >= WEBHOOK_CONNECTIONS:
            return None
        return next((each for each in self.pending if _chat_of(self.sent[each]) not in self._posting), None)

    async def _deliver(self, http: aiohttp.ClientSession, update_id: int) -> None:
        if error := await self._post(http, self.sent[update_id]):
            self.webhook_error = error
            await asyncio.sleep(WEBHOOK_RETRY_SECONDS)
        else:
            self.pending = [each for each in self.pending if each != update_id]
            self._repeats.discard(update_id)
        self._posting.discard(_chat_of(self.sent[update_id]))
        self._server.changed()

    async def _post(self, http: aiohttp.ClientSession, update: Json) -> str | None:
        url = f"{self.webhook_proxy}{urlsplit(self.webhook_url).path}"
        headers = {"X-Telegram-Bot-Api-Secret-Token": self.webhook_secret}
        try:
            async with http.post(url, json=update, headers=headers, allow_redirects=False) as response:
                return (
                    None if response.status < 300 else f"Wrong response from the webhook: {response.status}"
                )
        except (aiohttp.ClientError, TimeoutError):
            return "Connection refused"


def _chat_of(update: Json) -> int | None:
    content = next((value for value in update.values() if isinstance(value, dict)), {})
    chat = content.get("chat") or content.get("from")
    return chat.get("id") if isinstance(chat, dict) else None
