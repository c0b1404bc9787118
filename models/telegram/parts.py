"""What one Telegram message holds once Markdown is rendered: each part fits in exactly one send."""

from enum import StrEnum

from pydantic import JsonValue

from models.frozen import Frozen

LONGEST_CARD = 24_000  # characters: six messages are all that anyone reads before they approve


class RichMode(StrEnum):
    AUTO = "auto"  # only for answers that hold a table: some clients cannot show rich messages
    ON = "on"
    OFF = "off"


class Entity(Frozen):
    """A Bot API `MessageEntity`: offset and length count UTF-16 units."""

    type: str
    offset: int
    length: int
    url: str | None = None
    language: str | None = None


class TextPart(Frozen):
    text: str
    entities: tuple[Entity, ...] = ()


class RichPart(Frozen):
    """`blocks` go to `sendRichMessage` as they are; `fallback` says the same if Telegram rejects them."""

    blocks: tuple[dict[str, JsonValue], ...]
    fallback: tuple[TextPart, ...]


class FilePart(Frozen):
    name: str
    content: str | bytes


Part = TextPart | RichPart | FilePart
