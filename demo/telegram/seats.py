"""What a person can do and see in a chat, so that a test reads like a conversation."""

import re
import secrets
import time
from dataclasses import dataclass
from typing import Any

from demo.standin import StandIn
from demo.telegram.bot_api import BotApi, OpenTap
from demo.telegram.chats import Chat, Draft, Message, Topic
from demo.telegram.rules import TEXT_LIMIT, Json, units

ANONYMOUS_ADMIN = {"id": 1087968824, "is_bot": True, "first_name": "Group", "username": "GroupAnonymousBot"}
DETECTED = {"bot_command": r"(?<!\S)/\w+(@\w+)?", "mention": r"(?<![\w/])@\w+"}

Marks = dict[str, Json]  # a part of a text, and its entity: {"this PR": {"type": "text_link", "url": …}}


def user(user_id: int, name: str | None = None) -> Json:
    return {"id": user_id, "is_bot": False, "first_name": name or f"Member {user_id}"}


@dataclass
class Seat:
    """One person's place in a chat, or in one topic of it."""

    server: StandIn
    api: BotApi
    chat: Chat
    user: Json
    topic_id: int = 0

    def __post_init__(self) -> None:
        if self.topic_id:
            if self.topic_id == 1 or not (self.chat.forum or self.chat.is_private):
                raise ValueError("topics need a forum or a private chat, and General is topic 0")
            self.chat.topics.setdefault(self.topic_id, Topic(f"Topic {self.topic_id}"))

    @property
    def chat_id(self) -> int:
        return self.chat.id

    @property
    def user_id(self) -> int:
        return int(self.user["id"])

    @property
    def messages(self) -> list[Message]:
        return [
            each
            for each in self.chat.messages.values()
            if each.topic_id == self.topic_id and not each.deleted
        ]

    @property
    def bot_messages(self) -> list[Message]:
        return [message for message in self.messages if message.from_bot]

    @property
    def drafts(self) -> list[Draft]:
        """Every draft that the bot has shown here."""
        return [draft for draft in self.chat.drafts if draft.topic_id == self.topic_id]

    @property
    def draft(self) -> Draft | None:
        """The draft that is on screen now."""
        return self.chat.draft(self.topic_id)

    async def next_message(self, timeout: float = 60) -> Message:
        """The bot's next message that nobody in this chat and topic has read yet."""
        try:
            message = await self.server.until(
                lambda: next((m for m in self.bot_messages if not m.read), None), timeout
            )
        except TimeoutError:
            raise TimeoutError(
                f"no new message from the bot after {[m.text for m in self.messages]}"
            ) from None
        message.read = True
        return message

    def say(
        self,
        text: str,
        reply_to: Message | int | None = None,
        *,
        quote: str | None = None,
        marks: Marks | None = None,
    ) -> Message:
        if units(text) > TEXT_LIMIT:
            raise ValueError("a client cuts a text this long into pieces: use paste")
        extra = {"quote": {"text": quote, "position": 0, "is_manual": True}} if quote else {}
        return self._send(text, reply_to, extra=extra, marks=marks)

    def forward(self, text: str, author: str, date: int, *, marks: Marks | None = None) -> Message:
        """A comment on forwards is a message of its own: `say` it just before them."""
        origin = {"type": "user", "sender_user": user(1, author), "date": date}
        return self._send(text, None, extra={"forward_origin": origin}, marks=marks)

    def paste(self, text: str, reply_to: Message | None = None) -> list[Message]:
        """Sends a text of any length as a client does: cut into full messages."""
        pieces = []
        while text:
            piece = text.encode("utf-16-le")[: TEXT_LIMIT * 2].decode("utf-16-le", "ignore")
            pieces.append(self.say(piece, reply_to))
            text = text[len(piece) :]
        return pieces

    def attach(
        self,
        kind: str,
        content: bytes = b"",
        *,
        name: str = "",
        media_type: str = "",
        caption: str = "",
        album: str | None = None,
        size: int | None = None,
        reply_to: Message | int | None = None,
    ) -> Message:
        """Sends a photo, document, voice, audio, video or sticker. `size` saves making a large file."""
        file = self.api.store(name or kind, content, size)
        described: Json = {"file_id": file.id, "file_unique_id": file.id, "file_size": file.size}
        described |= {key: value for key, value in (("file_name", name), ("mime_type", media_type)) if value}
        thumbnail = {"file_id": "thumbnail", "file_unique_id": "thumbnail", "width": 90, "height": 90}
        extra: Json = {
            kind: [thumbnail, described | {"width": 1280, "height": 720}] if kind == "photo" else described
        }
        return self._send(
            caption, reply_to, file=file, extra=extra | ({"media_group_id": album} if album else {})
        )

    def edit(self, message: Message, text: str) -> int:
        """The id of the update."""
        message.text, message.entities = text, _detect(text)
        message.edits += 1
        edited = self.chat.message_json(message) | {"edit_date": int(time.time())}
        return self.api.feed.push({"edited_message": edited})

    async def tap(self, message: Message, label: str, timeout: float = 60) -> str:
        """The toast with which the bot answers."""
        tap = self.start_tap(message, label)
        await self.server.until(lambda: tap.toast is not None, timeout)
        return tap.toast or ""

    def start_tap(self, message: Message, label: str) -> OpenTap:
        """Taps without waiting for the bot."""
        query = {
            "id": secrets.token_hex(8),
            "from": self.user,
            "chat_instance": str(self.chat.id),
            "message": self.chat.message_json(message),
            "data": message.button(label)["callback_data"],
        }
        tap = self.api.taps[query["id"]] = OpenTap(time.monotonic())
        self.api.feed.push({"callback_query": query})
        return tap

    def stop(self, draft: Draft | None = None) -> int:
        """Presses Stop under a draft, by default the last one. The id of the update."""
        draft = draft or self.drafts[-1]
        if not draft.can_stop:
            raise LookupError("this draft has no Stop button")
        draft.gone = True
        topic = {"message_thread_id": self.topic_id} if self.topic_id else {}
        stopped = {"chat": self.chat.json(), "draft_id": draft.id, **topic}
        return self.api.feed.push({"stopped_message_generation": stopped})

    def block_bot(self, blocked: bool = True) -> None:
        """In a group: removes the bot, or adds it again."""
        self.chat.shut_out = blocked
        old, new = ("member", "kicked") if blocked else ("kicked", "member")
        change = {
            "chat": self.chat.json(),
            "from": self.user,
            "date": int(time.time()),
            "old_chat_member": {"status": old, "user": self.api.bot},
            "new_chat_member": {"status": new, "user": self.api.bot},
        }
        self.api.feed.push({"my_chat_member": change})

    def delete_topic(self) -> None:
        """Telegram does not tell the bot."""
        self.chat.topics[self.topic_id].deleted = True

    def announce(self, **service: object) -> Message:
        """Posts a service message, such as `forum_topic_closed={}`."""
        return self._send("", None, extra=service)

    def _send(
        self,
        text: str,
        reply_to: Message | int | None,
        *,
        extra: Json,
        marks: Marks | None = None,
        **content: Any,
    ) -> Message:
        if self.user is ANONYMOUS_ADMIN:
            extra = extra | {"sender_chat": self.chat.json()}
        message = Message(
            author=self.user,
            topic_id=self.topic_id,
            text=text,
            entities=_detect(text) + _marked(text, marks or {}),
            reply_to=reply_to.id if isinstance(reply_to, Message) else reply_to,
            extra=extra,
            **content,
        )
        self.chat.add(message)
        if self._bot_sees(message):
            message.update_id = self.api.feed.push({"message": self.chat.message_json(message)})
        self.server.changed()
        return message

    def _bot_sees(self, message: Message) -> bool:
        if self.chat.is_private or not self.api.privacy_mode or not (message.text or message.file):
            return True
        replies_to_bot = message.reply_to is not None and self.chat.messages[message.reply_to].from_bot
        return replies_to_bot or message.text.startswith("/")


@dataclass
class Group:
    server: StandIn
    api: BotApi
    chat: Chat

    @property
    def id(self) -> int:
        return self.chat.id

    @property
    def topics(self) -> dict[int, Topic]:
        return self.chat.topics

    def seat(self, user_id: int, topic_id: int = 0, *, name: str | None = None) -> Seat:
        return Seat(self.server, self.api, self.chat, user(user_id, name), topic_id)

    def anonymous_admin(self, topic_id: int = 0) -> Seat:
        return Seat(self.server, self.api, self.chat, ANONYMOUS_ADMIN, topic_id)

    def migrate(self, new_id: int, *, announce: bool = True) -> None:
        """Becomes a supergroup. Seats move with it; the old id is refused from now on."""
        old_id, seat = self.chat.id, self.anonymous_admin()
        if announce:
            seat.announce(migrate_to_chat_id=new_id)
        self.chat.id = new_id
        self.api.chats[new_id] = self.chat
        if announce:
            seat.announce(migrate_from_chat_id=old_id)


def _detect(text: str) -> list[Json]:
    return [
        {"type": kind, "offset": units(text[: found.start()]), "length": units(found[0])}
        for kind, pattern in DETECTED.items()
        for found in re.finditer(pattern, text)
    ]


def _marked(text: str, marks: Marks) -> list[Json]:
    return [
        entity | {"offset": units(text[: text.index(part)]), "length": units(part)}
        for part, entity in marks.items()
    ]
