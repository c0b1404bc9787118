"""Serves the chat page to this machine's browser alone, as a client of the local Telegram."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from demo.page.tour import TourStep
from demo.page.view import room, room_key
from demo.standin import StandIn
from demo.telegram import Seat, TelegramStandIn
from demo.telegram.chats import Topic

STATIC = Path(__file__).with_name("static")
POLICY = "default-src 'self'; frame-ancestors 'none'; base-uri 'none'"
PHOTO_TYPES = ("image/jpeg", "image/png", "image/webp")
VISITOR = "You"


class ChatPage(StandIn):
    def __init__(
        self,
        telegram: TelegramStandIn,
        user_id: int,
        *,
        group_id: int,
        model_label: str,
        repository: str,
        suggestions: Sequence[str],
        aliases: Mapping[str, str] | None = None,
        port: int = 0,
        members: Mapping[int, str] | None = None,
        tour: Sequence[TourStep] = (),
        introduction: str = "",
    ) -> None:
        """A link that starts with a key of `aliases` leads to that key's value instead.

        `members` names everyone whom the visitor can switch to. The visitor starts as `user_id`.
        """
        super().__init__(port)
        self._telegram = telegram
        self._user_id = user_id
        self._group = telegram.group(group_id, forum=True, admins=[user_id])
        self._group.seat(user_id, self._new_topic("Bugs"))
        self._tour = tour
        names = {user_id: VISITOR, **(members or {})}
        self._private = {member: telegram.private(member, name=name) for member, name in names.items()}
        self._about = {
            "bot": telegram.bot_username,
            "model": model_label,
            "repository": repository,
            "introduction": introduction,
            "members": [{"id": member, "name": name} for member, name in names.items()],
            "suggestions": list(suggestions),
            "aliases": dict(aliases or {}),
        }
        self.app.middlewares.append(_same_origin_only)
        self.app.add_routes(
            [
                web.get("/", _index),
                web.static("/static", STATIC),
                web.get("/events", self._events),
                web.get("/files/{id}", self._file),
                web.post("/topics", self._create_topic),
                web.post("/rooms/{room}/say", self._say),
                web.post("/rooms/{room}/tap", self._tap),
                web.post("/rooms/{room}/stop", self._stop),
            ]
        )

    def _seats(self, private: Seat) -> dict[str, Seat]:
        """Every chat and topic of the member whose private chat this is."""
        seats = [
            Seat(self._telegram, self._telegram.api, chat, private.user, topic_id)
            for chat in (private.chat, self._group.chat)
            for topic_id in (0, *(number for number, topic in chat.topics.items() if not topic.deleted))
        ]
        return {room_key(seat): seat for seat in seats}

    def _member(self, request: web.Request) -> Seat:
        wanted = request.query.get("member", str(self._user_id))
        for seat in self._private.values():
            if str(seat.user_id) == wanted:
                return seat
        raise web.HTTPNotFound(text="There is no such member.")

    def _seat(self, request: web.Request) -> Seat:
        if (seat := self._seats(self._member(request)).get(request.match_info["room"])) is None:
            raise web.HTTPNotFound(text="That topic no longer exists.")
        return seat

    def _new_topic(self, name: str) -> int:
        topic_id = self._group.chat.next_id()
        self._group.topics[topic_id] = Topic(name)
        return topic_id

    def _state(self) -> str:
        seats = {key: seat for own in self._private.values() for key, seat in self._seats(own).items()}
        changing = {
            "commands": self._telegram.api.commands,
            "rooms": [room(seat) for seat in seats.values()],
            "tour": [step.json(self._private[step.user_id]) for step in self._tour],
        }
        return json.dumps(self._about | changing)

    async def _events(self, request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        shown = ""
        with suppress(ConnectionError):
            while request.transport is not None:
                if (state := self._state()) != shown:
                    await response.write(f"data: {state}\n\n".encode())
                    shown = state
                await self._change_from(shown)
        return response

    async def _change_from(self, shown: str) -> None:
        # Drafts and typing also end by the clock, which wakes nobody.
        with suppress(TimeoutError):
            await self._telegram.until(lambda: self._state() != shown, 1)

    async def _say(self, request: web.Request) -> web.Response:
        seat, form = self._seat(request), await request.post()
        text = str(form.get("text", "")).replace("\r\n", "\n").strip()
        reply_to = next((each for each in seat.messages if str(each.id) == form.get("replyTo")), None)
        if isinstance(upload := form.get("file"), web.FileField):
            with upload.file:
                content = upload.file.read()
            kind, media_type = _kind(upload.content_type), upload.content_type
            seat.attach(
                kind, content, name=upload.filename, media_type=media_type, caption=text, reply_to=reply_to
            )
        else:
            seat.paste(text, reply_to)
        return web.json_response({})

    async def _tap(self, request: web.Request) -> web.Response:
        seat, form = self._seat(request), await request.post()
        try:
            toast = await seat.tap(seat.chat.messages[int(str(form["message"]))], str(form["label"]), 15)
        except (LookupError, ValueError):
            raise web.HTTPNotFound(text="That button is gone.") from None
        except TimeoutError:
            raise web.HTTPGatewayTimeout(text="The bot did not answer the tap.") from None
        return web.json_response({"toast": toast})

    async def _stop(self, request: web.Request) -> web.Response:
        seat = self._seat(request)
        if seat.draft and seat.draft.can_stop:
            seat.stop()
        return web.json_response({})

    async def _create_topic(self, request: web.Request) -> web.Response:
        name = str((await request.post()).get("name", "")).strip()
        if not 1 <= len(name) <= 128:
            raise web.HTTPBadRequest(text="A topic's name has 1 to 128 characters.")
        member = self._member(request)
        seat = self._group.seat(member.user_id, self._new_topic(name), name=member.user["first_name"])
        seat.announce(forum_topic_created={"name": name, "icon_color": 0x6FB9F0})
        return web.json_response({"room": room_key(seat)})

    async def _file(self, request: web.Request) -> web.Response:
        if (file := self._telegram.api.files.get(request.match_info["id"])) is None:
            raise web.HTTPNotFound
        disposition = f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"
        return web.Response(body=file.content, headers={"Content-Disposition": disposition})


async def _index(_: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html", headers={"Content-Security-Policy": POLICY})


def _kind(media_type: str) -> str:
    family = media_type.partition("/")[0]
    return "photo" if media_type in PHOTO_TYPES else family if family in ("audio", "video") else "document"


@web.middleware
async def _same_origin_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The page can read a private repository and spend a real key, so no other site may drive it."""
    own_origin = f"http://{request.host}"
    if (
        request.url.host not in ("127.0.0.1", "localhost")
        or request.headers.get("Origin", own_origin) != own_origin
    ):
        raise web.HTTPForbidden(text="Open this page at 127.0.0.1 or localhost.")
    return await handler(request)
