"""A question can come in pieces: a paste that Telegram cut up, an album, a comment and its forwards."""

import re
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
_CLOSED_FENCE = re.compile(r"\n`{3,}\n\Z")
_OPENED_FENCE = re.compile(r"`{3,}[^`\n]*\n")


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
        in_time = sent_together(self.sent_at, message.sent_at)
        if message.forwarded and in_time:
            return True
        if self.album_id or message.album_id:
            return self.album_id == message.album_id
        return self.length >= _LONG_MESSAGE and in_time and message.attachment is None


def sent_together(earlier: int, later: int) -> bool:
    return later - earlier <= _PASTE_SECONDS


def length_of(message: Incoming) -> int:
    return len(message.text.encode("utf-16-le")) // 2


def may_continue(message: Incoming) -> bool:
    """Whether to wait for more. A short single message is never kept waiting."""
    among_forwards = message.forwarded or message.before_forwards
    return among_forwards or message.album_id is not None or length_of(message) >= _LONG_MESSAGE


def words_of(pieces: Sequence[Piece]) -> str:
    """What the sender wrote or said. A full message was cut where it stood, any other at a line's end."""
    text, was_cut = "", False
    for piece in pieces:
        if words := "\n".join(filter(None, [piece.text, piece.transcript])):
            text = join_cut(text, words) if was_cut else f"{text}\n{words}"
            was_cut = piece.length >= _FULL_MESSAGE - 1
    return text.strip()


def join_cut(first: str, second: str) -> str:
    """Two halves of a text that Telegram cut. A code block across the cut becomes one block again."""
    closed, opened = _CLOSED_FENCE.search(first), _OPENED_FENCE.match(second)
    return first[: closed.start()] + second[opened.end() :] if closed and opened else first + second
