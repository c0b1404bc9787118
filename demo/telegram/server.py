"""Serves the Bot API over HTTP for one bot, and records every call that it gets."""

import asyncio
import json
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from aiohttp import web

from demo.standin import Answer, Payload, StandIn
from demo.telegram.bot_api import BotApi
from demo.telegram.chats import Chat
from demo.telegram.feed import Feed
from demo.telegram.rules import Json, Rejection, bad_request
from demo.telegram.seats import Group, Seat, user

# Every other form field holds JSON.
TEXT_FIELDS = {
    *("text", "caption", "name", "url", "secret_token", "action"),
    *("file_id", "callback_query_id", "document", "parse_mode"),
}


@dataclass
class Call:
    method: str
    payload: Payload
    at: float = field(default_factory=time.monotonic)
    error: str | None = None  # why the Bot API's rules refused it


def refusal(description: str, status: int = 400, **fault: Any) -> Answer:
    """A fault that answers as Telegram does when it says no."""
    return Answer(status, Rejection(status, description).body, **fault)


def too_many_requests(retry_after: int, **fault: Any) -> Answer:
    description = f"Too Many Requests: retry after {retry_after}"
    return Answer(429, Rejection(429, description, retry_after=retry_after).body, **fault)


class TelegramStandIn(StandIn):
    """A fault's operation is the Bot API method's name, or `download`."""

    def __init__(
        self, port: int = 0, *, bot_username: str = "RepoDeskBot", flood_limits: bool = False
    ) -> None:
        super().__init__(port)
        self.bot_id = 7_000_000_000 + secrets.randbelow(10**9)
        self.bot_username = bot_username
        self.token = f"{self.bot_id}:{secrets.token_urlsafe(26)}"
        self.calls: list[Call] = []
        self.feed = Feed(self)
        bot = {"id": self.bot_id, "is_bot": True, "first_name": "RepoDesk", "username": bot_username}
        self.api = BotApi(bot, self.feed)
        self.flood = self.api.flood
        self.flood.enforced = flood_limits
        self.app.router.add_route("*", "/bot{token}/{method}", self._call)
        self.app.router.add_get("/file/bot{token}/files/{file_id}", self._download)

    async def __aenter__(self) -> Self:
        self._webhooks = asyncio.create_task(self.feed.post_webhooks())
        return await super().__aenter__()

    async def __aexit__(self, *_: object) -> None:
        self._webhooks.cancel()
        await asyncio.wait([self._webhooks])
        await super().__aexit__()

    def private(self, user_id: int, topic_id: int = 0, *, name: str | None = None) -> Seat:
        person = user(user_id, name)
        chat = self.api.chats.setdefault(user_id, Chat(id=user_id, title=person["first_name"]))
        return Seat(self, self.api, chat, person, topic_id)

    def group(
        self, chat_id: int, forum: bool = False, admins: Sequence[int] = (), title: str = "Team"
    ) -> Group:
        chat = self.api.chats.setdefault(chat_id, Chat(id=chat_id, title=title))
        chat.forum |= forum
        chat.admins += admins
        return Group(self, self.api, chat)

    def push(self, update: Json) -> int:
        """Delivers any update at all, whatever the bot has asked for. Its id."""
        return self.feed.force(update)

    def redeliver(self, update_id: int) -> None:
        self.feed.repeat(update_id)

    async def confirmed(self, update_id: int, timeout: float = 60) -> None:
        """Waits until the bot has acknowledged the update."""
        await self.until(lambda: update_id not in self.feed.pending, timeout)

    def calls_to(self, method: str, chat_id: int | None = None) -> list[Call]:
        return [c for c in self.calls if c.method == method and chat_id in (None, c.payload.get("chat_id"))]

    async def _call(self, request: web.Request) -> web.StreamResponse:
        if request.match_info["token"] != self.token:
            return _refuse(Rejection(401, "Unauthorized"))
        call = Call(request.match_info["method"], await _parameters(request))
        self.calls.append(call)
        self.changed()
        return await self.serve(call.method, request, call.payload, lambda: self._carry_out(call, request))

    async def _carry_out(self, call: Call, request: web.Request) -> web.Response:
        try:
            result = await self._dispatch(call, request)
        except Rejection as rejection:
            call.error = rejection.body["description"]
            return _refuse(rejection)
        return web.json_response({"ok": True, "result": True if result is None else result})

    async def _dispatch(self, call: Call, request: web.Request) -> object:
        if call.method == "getUpdates":
            return await self.feed.poll(call.payload, lambda: request.transport is not None)
        if call.method not in self.api.methods:
            raise Rejection(404, "Not Found: method not found")
        try:
            return self.api.methods[call.method](call.payload)
        except KeyError as missing:
            raise bad_request(f"{missing} is required") from None

    async def _download(self, request: web.Request) -> web.StreamResponse:
        async def carry_out() -> web.Response:
            file = self.api.files.get(request.match_info["file_id"])
            if file is None or request.match_info["token"] != self.token:
                return _refuse(Rejection(404, "Not Found"))
            return web.Response(body=file.content)

        return await self.serve("download", request, request.match_info, carry_out)


def _refuse(rejection: Rejection) -> web.Response:
    return web.json_response(rejection.body, status=rejection.status)


async def _parameters(request: web.Request) -> Json:
    if request.content_type == "application/json":
        return dict(await request.json())
    parameters: Json = {}
    for name, value in {**request.query, **await request.post()}.items():
        if isinstance(value, web.FileField):
            with value.file:
                parameters[name] = (value.filename, value.file.read())
        else:
            parameters[name] = value if name in TEXT_FIELDS else json.loads(value)
    return parameters
