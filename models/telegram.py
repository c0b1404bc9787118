"""What Telegram tells RepoDesk and where replies go, in RepoDesk's own terms."""

from enum import StrEnum

from models.frozen import Frozen


class TelegramCause(StrEnum):
    UNREACHABLE = "telegram_unreachable"
    FLOOD = "telegram_flood"
    BAD_TOKEN = "telegram_bad_token"
    BLOCKED = "telegram_blocked"
    CHAT_GONE = "telegram_chat_gone"
    TOPIC_GONE = "telegram_topic_gone"
    REPLY_GONE = "telegram_reply_gone"
    MIGRATED = "telegram_migrated"
    OTHER_POLLER = "telegram_other_poller"
    WEBHOOK_SET = "telegram_webhook_set"
    BAD_REQUEST = "telegram_bad_request"
    NO_REPLY = "telegram_no_reply"


class Address(Frozen):
    """A chat, or one topic of it. General and chats without topics have topic 0."""

    chat_id: int
    topic_id: int = 0

    @property
    def is_private(self) -> bool:
        return self.chat_id > 0


class Person(Frozen):
    id: int
    name: str
    username: str | None = None


class BotIdentity(Frozen):
    id: int
    username: str
    reads_all_messages: bool


class Button(Frozen):
    label: str
    data: str | None = None
    url: str | None = None


Keyboard = tuple[tuple[Button, ...], ...]


class RepliedTo(Frozen):
    message_id: int
    author_id: int | None
    text: str  # empty when the message was a rich one
    quote: str | None = None


class Incoming(Frozen):
    """A new message. A caption counts as its text."""

    address: Address
    message_id: int
    sender: Person | None  # None for an anonymous administrator or a channel
    text: str
    chat_title: str | None = None
    replied_to: RepliedTo | None = None


class Tap(Frozen):
    id: str
    address: Address
    message_id: int
    sender: Person
    data: str
