"""What Telegram tells RepoDesk and where replies go, in RepoDesk's own terms."""

from datetime import UTC, datetime
from enum import StrEnum

from models.failures import Refused
from models.frozen import Frozen

DOWNLOAD_LIMIT = 20 * 2**20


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
    MESSAGE_GONE = "telegram_message_gone"
    NO_RIGHTS = "telegram_no_rights"
    FILE_TOO_BIG = "telegram_file_too_big"


class ChatMigrated(Refused):
    """The group became a supergroup, and now has another id."""

    def __init__(self, new_chat_id: int) -> None:
        super().__init__(TelegramCause.MIGRATED)
        self.new_chat_id = new_chat_id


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


class Webhook(Frozen):
    url: str  # empty when none is set
    pending: int
    last_error: str | None


class RawUpdate(Frozen):
    id: int
    body: str  # JSON, as Telegram sent it


class Button(Frozen):
    label: str
    data: str | None = None
    url: str | None = None


Keyboard = tuple[tuple[Button, ...], ...]


class AttachmentKind(StrEnum):
    PHOTO = "photo"
    DOCUMENT = "document"
    VOICE = "voice"
    AUDIO = "audio"
    VIDEO = "video"
    STICKER = "sticker"
    OTHER = "other"  # a place, a contact, a poll: nothing to download


class Attachment(Frozen):
    kind: AttachmentKind
    file_id: str = ""
    name: str | None = None
    media_type: str | None = None
    size: int | None = None
    seconds: int | None = None


class Origin(Frozen):
    """Who first wrote a forwarded message, and when."""

    author: str = ""
    sent_at: int = 0

    @property
    def heading(self) -> str:
        author = f" from {self.author}" if self.author else ""
        date = f", {datetime.fromtimestamp(self.sent_at, UTC):%Y-%m-%d %H:%M} UTC" if self.sent_at else ""
        return f"A forwarded message{author}{date}"


class RepliedTo(Frozen):
    message_id: int
    author_id: int | None
    text: str  # can be empty when the message was a rich one
    quote: str | None = None
    attachment: Attachment | None = None
    markdown: str = ""
    origin: Origin | None = None

    @property
    def formatted(self) -> str:
        return self.markdown or self.text


class Incoming(Frozen):
    """A new message. A caption counts as its text."""

    address: Address
    message_id: int
    sender: Person | None  # None for an anonymous administrator or a channel
    text: str
    chat_title: str | None = None
    replied_to: RepliedTo | None = None
    attachment: Attachment | None = None
    album_id: str | None = None
    sent_at: int = 0  # Unix time, by Telegram's clock
    in_forum: bool = False
    topic_name: str | None = None  # as it was created; Telegram leaves it out of a reply
    forwarded: bool = False
    origin: Origin | None = None  # of a forward
    markdown: str = ""
    edited_at: int = 0  # 0 unless this is an edit
    before_forwards: bool = False  # its sender's next message is known to be a forward

    @property
    def formatted(self) -> str:
        """The text with its hidden links and its code formatting, as Markdown."""
        return self.markdown or self.text


class Edited(Frozen):
    message: Incoming


class Tap(Frozen):
    id: str
    address: Address
    message_id: int
    sender: Person
    data: str


class Stop(Frozen):
    """The Stop button of a draft. Telegram names no sender: drafts exist in private chats only."""

    address: Address
    draft_id: int


class Migrated(Frozen):
    old_chat_id: int
    new_chat_id: int


class TopicEvent(StrEnum):
    CREATED = "created"
    RENAMED = "renamed"
    CLOSED = "closed"
    REOPENED = "reopened"


class TopicChanged(Frozen):
    address: Address
    event: TopicEvent
    name: str | None
    sender: Person | None


class BotMembership(Frozen):
    """The bot was added to a chat or removed from it. In a private chat: unblocked or blocked."""

    chat_id: int
    chat_title: str | None
    present: bool
    sender: Person


Event = Edited | Stop | Migrated | TopicChanged | BotMembership
Update = Incoming | Tap | Event
