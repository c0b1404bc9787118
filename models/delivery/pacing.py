"""Telegram rate limits: when the bot may next send to each chat, and at all."""

from dataclasses import dataclass

import sqlalchemy as sa
from sqlmodel import SQLModel

from models.rows import big, column

WHOLE_BOT = 0
CHAT_BURST = 3
GROUP_WINDOW_SECONDS = 61  # a minute, and the time that a booked message can take to leave
_CLOCK_JITTER_SECONDS = 0.05
_ZERO = {"server_default": "0"}


class Pace(SQLModel, table=True):
    """A chat's or the bot's rate limit state, in Unix seconds by PostgreSQL's clock.

    The table is unlogged, since losing it costs only one 429.
    """

    __tablename__ = "pace"
    __table_args__ = ({"prefixes": ["UNLOGGED"]},)

    chat_id: int = big(primary_key=True, sa_column_kwargs={"autoincrement": False})
    message_at: float = column(sa.Double, sa_column_kwargs=_ZERO)  # the last slot given to a message
    any_call_at: float = column(sa.Double, sa_column_kwargs=_ZERO)  # the same, counting drafts and the like
    recent: list[float] = column(sa.ARRAY(sa.Double), sa_column_kwargs={"server_default": "{}"})
    # Telegram limits a group's edits apart from its new messages.
    recent_edits: list[float] = column(sa.ARRAY(sa.Double), sa_column_kwargs={"server_default": "{}"})
    refused_at: float = column(sa.Double, sa_column_kwargs=_ZERO)
    held_until: float = column(sa.Double, sa_column_kwargs=_ZERO)


@dataclass(frozen=True)
class Limits:
    bot_interval: float
    chat_interval: float
    group_per_minute: int  # 0 for no limit

    def calls_per_minute(self, *, can_wait: bool) -> int:
        """What can wait leaves a sixth of a group's limit to what a person is waiting for."""
        return self.group_per_minute - (self.group_per_minute // 6 if can_wait else 0)

    def progress_edits_per_minute(self, chat_id: int) -> int:
        """Progress edits leave a quarter of a group's limit to other edits. 0 for no limit."""
        return self.group_per_minute - self.group_per_minute // 4 if chat_id < 0 else 0

    def edit_interval(self, chat_id: int) -> float:
        """The seconds from any edit in a chat to its next progress edit."""
        share = self.progress_edits_per_minute(chat_id)
        return max(self.chat_interval, GROUP_WINDOW_SECONDS / share if share else 0)


@dataclass(frozen=True)
class Slot:
    """What one row says of a message that has just been booked, in seconds from now."""

    due: float
    held: float
    window_began: float | None  # when the oldest of a full minute's messages was booked


def chat_delay(chat_id: int, slot: Slot, limits: Limits, *, can_wait: bool = False) -> float:
    """How long until this chat can take the message. A short burst goes at once, unless it can wait."""
    burst = _CLOCK_JITTER_SECONDS if can_wait else (CHAT_BURST - 1) * limits.chat_interval
    delays = [0, slot.held, slot.due - burst]
    if chat_id < 0 and limits.group_per_minute and slot.window_began is not None:
        delays.append(slot.window_began + GROUP_WINDOW_SECONDS)
    return max(delays)
