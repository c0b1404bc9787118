"""The model's search of chat history. Its scope is where the person asked; the model cannot widen it."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from uuid import UUID

from pydantic import Field

from activities.tools.tool import ToolUse, tool
from infra.db import history, notes
from infra.db.database import Tx
from infra.db.history import HistoryFilter
from models.access import Actor
from models.chat.runs import Run
from models.chat.threads import Message, link_to
from models.failures import Problem
from models.frozen import Frozen
from models.memory.tables import Note
from models.text.search_terms import terms_of
from models.text.short_codes import code_of
from models.text.shorten import around

_HITS = 12
_NOTES = 8
_LOOSE_TERMS = 8
_EXCERPT = 600


class HistoryQuery(Frozen):
    query: str = Field("", max_length=1000, description="A few words; empty for the latest messages")
    person: str | None = Field(None, max_length=200, description='A name, or "me"')
    since: date | None = Field(None, description="First day")
    until: date | None = Field(None, description="Last day")


@tool
async def query_chat_history(use: ToolUse, asked: HistoryQuery) -> str:
    """Searches this chat's earlier messages, decisions and memories, newest first."""
    async with use.desk.db.transaction() as tx:
        return await search_history(tx, use.run, asked)


async def search_history(tx: Tx, run: Run, asked: HistoryQuery) -> str:
    wanted = HistoryFilter(
        actor=run.actor,
        authors=await _authors(tx, run.actor, (asked.person or "").strip().lstrip("@")),
        since=datetime.combine(asked.since, time.min, UTC) if asked.since else None,
        until=datetime.combine(asked.until, time.max, UTC) if asked.until else None,
        but_not=run.question_id,
    )
    terms = terms_of(asked.query)
    await history.plan_each_search(tx)
    heading, found = await _find(tx, wanted, terms)
    lines = [heading, *await _lines(tx, await history.by_ids(tx, found), asked.query)]
    if terms and (noted := await notes.visible(tx, run.actor, history.holds(history.words_of(Note), terms))):
        lines += ["Memories and records:", *(note.line for note in noted[:_NOTES])]
    if not run.address.is_private and not await history.capture_of(tx, run.chat_id):
        lines.append("Capture is off in this group, so only messages to you are being kept.")
    return "\n".join(lines)


async def _authors(tx: Tx, actor: Actor, name: str) -> list[int] | None:
    if not name:
        return None
    if name.lower() == "me":
        return [actor.user_id]
    if not (people := await history.people_called(tx, actor, name)):
        raise Problem("No member goes by that name. Try a part of it, or search without a person.")
    return people


async def _find(tx: Tx, wanted: HistoryFilter, terms: Sequence[str]) -> tuple[str, list[UUID]]:
    found = await (history.search(tx, wanted, terms, _HITS) if terms else history.latest(tx, wanted, _HITS))
    if found:
        return "The newest matches; set `until` for older ones:" if len(found) == _HITS else "Matches:", found
    if len(terms) > 1 and (found := await _with_some_words(tx, wanted, terms)):
        return "No message has all of those words. These have some:", found
    return "No message matches.", []


async def _with_some_words(tx: Tx, wanted: HistoryFilter, terms: Sequence[str]) -> list[UUID]:
    """The ids of messages that contain some of the terms, best first.

    Rare terms score higher. Long terms are tried first, since they tend to be rarer.
    """
    scores: Counter[UUID] = Counter()
    for term in sorted(terms, key=len, reverse=True)[:_LOOSE_TERMS]:
        for message_id in (found := await history.search(tx, wanted, [term], _HITS)):
            scores[message_id] += _HITS * _HITS // len(found)
    return [message_id for message_id, _ in scores.most_common(_HITS)]


async def _lines(tx: Tx, messages: Sequence[Message], query: str) -> list[str]:
    numbers = await history.telegram_ids(tx, messages)
    lines = []
    for message in messages:
        thread = f"thread {code_of(message.thread_id)}" if message.thread_id else None
        link = link_to(message.chat_id, message.topic_id, numbers.get(message.id))
        origin = [f"{message.created_at:%Y-%m-%d %H:%M} UTC", message.byline, thread, link]
        lines.append(f"- {', '.join(filter(None, origin))} : {around(message.text, query.split(), _EXCERPT)}")
    return lines
