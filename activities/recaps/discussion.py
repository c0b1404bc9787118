"""Reads a chat's decisions and to-dos for a recap, and how much of its history was captured."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from infra.db import automations, history, notes
from infra.db.database import Tx
from models.access import Actor
from models.automations.periods import Period
from models.automations.recurrence import LATE, local
from models.chat.threads import Message, Speaker, link_to
from models.memory.tables import Note
from models.privacy import Retention
from models.rows import now
from models.workspaces.tables import Workspace

SHOWN = 15  # items in one list; its count is of all
_MOST_MESSAGES = 400


@dataclass(frozen=True)
class Point:
    text: str
    source: Message | None = None

    @property
    def url(self) -> str | None:
        source = self.source
        return link_to(source.chat_id, source.topic_id, source.telegram_id) if source else None


@dataclass(frozen=True)
class Discussion:
    decisions: list[Point]
    todos: list[Point]  # all that are open, however old
    messages: list[Message]
    has_news: bool
    gaps: list[str]


async def read_discussion(tx: Tx, actor: Actor, period: Period, zone: str) -> Discussion:
    decisions = await notes.decisions_between(tx, actor, period.since, period.until)
    todos = await notes.open_todos(tx, actor)
    messages: list[Message] = []
    gaps = []
    kept_since = now() - timedelta(days=Retention.of(await tx.get_one(Workspace, actor.workspace_id)).days)
    if period.since < kept_since - LATE:  # a period just as long as the retention is whole enough
        gaps.append(f"The discussion before {local(kept_since, zone)} has expired.")
    if not actor.address.is_private:
        messages, count = await automations.captured(tx, actor, period, _MOST_MESSAGES)
        capture = await history.capture_of(tx, actor.address.chat_id)
        if capture is None:
            gaps.append("Capture is off, so I know only what was said to me. An admin can send /capture on.")
        elif capture.created_at > period.since:
            gaps.append(f"Capture has been on only since {local(capture.created_at, zone)}.")
        if count > len(messages):
            gaps.append(f"I read only the latest {len(messages)} of {count} messages.")
    has_news = bool(decisions or messages) or any(period.holds(todo.created_at) for todo in todos)
    return Discussion(
        await _points(tx, actor, decisions), await _points(tx, actor, todos), messages, has_news, gaps
    )


async def _points(tx: Tx, actor: Actor, found: Sequence[Note]) -> list[Point]:
    """Recap points with their source messages. A note shared from another chat gets no source link."""
    points = []
    for number, note in enumerate(found):
        sources = await notes.sources_of(tx, note) if number < SHOWN and note.is_from(actor.address) else []
        spoken = [message for message in sources if message.speaker is Speaker.PERSON]
        points.append(Point(note.text, spoken[-1] if spoken else None))
    return points
