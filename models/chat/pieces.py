"""A question can come in pieces: a paste that Telegram cut up, an album, a file with its caption."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from sqlalchemy import Index

from models.providers.completions import Image
from models.rows import ActorRow, big, document, parent, prose, sequence
from models.telegram.types import Attachment, Incoming

GATHER_WINDOW = timedelta(seconds=1.5)
PIECE_LIMIT = 25
_FULL_MESSAGE = 4096
_LONG_MESSAGE = 3000  # some clients go back to a line's end to cut
_PASTE_SECONDS = 3  # between two pieces, by Telegram's clock, which counts whole seconds


class Piece(ActorRow, table=True):
    __tablename__ = "pieces"
    __table_args__ = (Index(None, "chat_id", "telegram_id"),)

    seq: int = sequence()
    # None for an album's item in a group, until a later item addresses the bot.
    question_id: UUID | None = parent("messages", default=None)
    telegram_id: int | None = big(default=None)
    album_id: str | None = None
    sent_at: int = big(default=0)
    length: int = 0  # of the message as it was sent, in UTF-16 units
    text: str = prose(default="")
    attachment: Attachment | None = document(Attachment, default=None)
    borrowed: bool = False  # forwarded, or from the message replied to: not the sender's own words
    read: bool = False
    transcript: str = prose(default="")
    image: Image | None = document(Image, default=None)  # kept only while a run needs it

    def is_followed_by(self, message: Incoming) -> bool:
        if self.album_id or message.album_id:
            return self.album_id == message.album_id
        in_time = message.sent_at - self.sent_at <= _PASTE_SECONDS
        return self.length >= _LONG_MESSAGE and in_time and message.attachment is None


def length_of(message: Incoming) -> int:
    return len(message.text.encode("utf-16-le")) // 2


def may_continue(message: Incoming) -> bool:
    """Whether to wait for more. A short single message is never kept waiting."""
    return message.album_id is not None or length_of(message) >= _LONG_MESSAGE


def words_of(pieces: Sequence[Piece]) -> str:
    """What the sender wrote or said. A full message was cut where it stood, any other at a line's end."""
    text = ""
    for piece in pieces:
        if words := "\n".join(filter(None, [piece.text, piece.transcript])):
            text += words if piece.length >= _FULL_MESSAGE - 1 else words + "\n"
    return text.strip()
