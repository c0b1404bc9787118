"""What Telegram remembers of a chat, and the JSON in which it tells a bot about it."""

import time
from dataclasses import dataclass, field

from demo.telegram.rich import check_rich
from demo.telegram.rules import Json, bad_request

DRAFT_SECONDS = 30
TYPING_SECONDS = 5


@dataclass
class File:
    id: str
    name: str
    content: bytes = field(repr=False)
    size: int


@dataclass(eq=False, kw_only=True)
class Message:
    """Changes in place when it is edited."""

    id: int = 0
    topic_id: int = 0
    author: Json = field(repr=False)
    text: str = ""
    entities: list[Json] = field(default_factory=list)
    blocks: list[Json] | None = field(default=None, repr=False)
    keyboard: list[list[Json]] = field(default_factory=list)
    file: File | None = None
    reply_to: int | None = None
    silent: bool = False
    extra: Json = field(default_factory=dict, repr=False)  # further fields of the Bot API's Message
    update_id: int = 0  # 0 when the bot was not told
    at: float = field(default_factory=time.monotonic)
    date: int = field(default_factory=lambda: int(time.time()), repr=False)
    edits: int = 0
    read: bool = field(default=False, repr=False)
    deleted: bool = field(default=False, repr=False)
    # A client that has not caught up can still tap a button that an edit took away.
    old_buttons: list[Json] = field(default_factory=list, repr=False)

    @property
    def from_bot(self) -> bool:
        return bool(self.author["is_bot"]) and "sender_chat" not in self.extra

    @property
    def buttons(self) -> list[str]:
        return [button["text"] for row in self.keyboard for button in row]

    @property
    def links(self) -> list[str]:
        if self.blocks:
            return check_rich({"blocks": self.blocks}).links
        return [entity["url"] for entity in self.entities if entity["type"] == "text_link"]

    def button(self, label: str) -> Json:
        for button in [*(button for row in self.keyboard for button in row), *reversed(self.old_buttons)]:
            if button["text"] == label:
                return button
        raise LookupError(f"no button {label!r} among {self.buttons} under {self.text!r}")

    def replace_keyboard(self, keyboard: list[list[Json]]) -> None:
        self.old_buttons += [button for row in self.keyboard for button in row]
        self.keyboard = keyboard
        self.edits += 1


@dataclass(eq=False, kw_only=True)
class Draft:
    id: int
    topic_id: int
    text: str  # empty for the thinking placeholder
    entities: list[Json]
    can_stop: bool
    at: float = field(default_factory=time.monotonic)
    gone: bool = False


@dataclass
class Topic:
    name: str
    closed: bool = False
    deleted: bool = False


@dataclass(eq=False, kw_only=True)
class Chat:
    id: int
    title: str
    forum: bool = False
    admins: list[int] = field(default_factory=list)
    topics: dict[int, Topic] = field(default_factory=dict)
    messages: dict[int, Message] = field(default_factory=dict)
    drafts: list[Draft] = field(default_factory=list)
    typing_at: dict[int, float] = field(default_factory=dict)
    shut_out: bool = False  # the bot is blocked, or was removed from the group
    last_id: int = 1  # 1 is General's

    @property
    def is_private(self) -> bool:
        return self.id > 0

    def next_id(self) -> int:
        """Messages and topics are numbered together."""
        self.last_id += 1
        while self.last_id in self.topics:
            self.last_id += 1
        return self.last_id

    def add(self, message: Message) -> Message:
        message.id = self.next_id()
        self.messages[message.id] = message
        if message.from_bot:
            self.typing_at.pop(message.topic_id, None)
            if draft := self.draft(message.topic_id):
                draft.gone = True
        return message

    def find(self, message_id: int, purpose: str) -> Message:
        message = self.messages.get(message_id)
        if message is None or message.deleted:
            raise bad_request(f"message to {purpose} not found")
        return message

    def draft(self, topic_id: int) -> Draft | None:
        """The draft that is on screen."""
        last = next((draft for draft in reversed(self.drafts) if draft.topic_id == topic_id), None)
        return last if last and not last.gone and time.monotonic() - last.at < DRAFT_SECONDS else None

    def is_typing(self, topic_id: int) -> bool:
        return topic_id in self.typing_at and time.monotonic() - self.typing_at[topic_id] < TYPING_SECONDS

    def json(self) -> Json:
        if self.is_private:
            return {"id": self.id, "type": "private", "first_name": self.title}
        kind = "supergroup" if self.forum or self.id < -(10**12) else "group"
        return {"id": self.id, "type": kind, "title": self.title} | ({"is_forum": True} if self.forum else {})

    def message_json(self, message: Message, *, nested: bool = False) -> Json:
        body = {"message_id": message.id, "date": message.date, "chat": self.json(), "from": message.author}
        if message.topic_id:
            body |= {"message_thread_id": message.topic_id, "is_topic_message": True}
        elif message.reply_to and not self.is_private:
            body["message_thread_id"] = message.reply_to
        if message.keyboard:
            body["reply_markup"] = {"inline_keyboard": message.keyboard}
        if not nested and (target := self._reply_target(message)):
            body["reply_to_message"] = target
        return body | _content_json(message) | message.extra

    def _reply_target(self, message: Message) -> Json | None:
        if message.reply_to:
            return self.message_json(self.messages[message.reply_to], nested=True)
        if message.topic_id and "forum_topic_created" not in message.extra:
            created = {"forum_topic_created": {"name": self.topics[message.topic_id].name, "icon_color": 0}}
            opening = Message(
                id=message.topic_id, topic_id=message.topic_id, author=message.author, extra=created
            )
            return self.message_json(opening, nested=True)
        return None


def _content_json(message: Message) -> Json:
    if message.blocks:
        return {"rich_message": {"blocks": message.blocks}}
    text, entities = ("caption", "caption_entities") if message.file else ("text", "entities")
    return {key: value for key, value in ((text, message.text), (entities, message.entities)) if value}
