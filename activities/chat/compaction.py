"""Compaction: summarizes a thread's oldest rounds. A round goes whole, so no tool call loses its result."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from activities.chat.history import ThreadHistory, ending_of
from activities.desk import Desk
from activities.providers.calls import ModelCall, ask_model
from infra.db import notes
from infra.logs import log
from models.chat.runs import Round, Run
from models.effects import Succeeded
from models.memory.tables import Note, NoteKind, NoteOrigin
from models.providers.completions import Turn
from models.rows import columns_of
from models.text.shorten import clip

_INSTRUCTIONS = Path(__file__).with_name("summary.md").read_text(encoding="utf-8")
_MOST_CALLS = 4  # only a summary that lost a source has more to catch up on, and search still finds the rest
_LONGEST_MESSAGE = 8000
_LONGEST_SUMMARY = 8000
_OUTPUT_TOKENS = 4000


async def compact(desk: Desk, past: ThreadHistory, count: int, call: ModelCall, limit: int) -> ThreadHistory:
    """Replaces the first `count` rounds with a summary, or fewer of them if a model call fails."""
    length = min(_LONGEST_SUMMARY, limit // 3)
    for part in list(_parts(past.rounds[:count], room=limit * 3 // 2))[-_MOST_CALLS:]:
        outcome = await ask_model(desk, _summarizing(call, past, part, length))
        text = outcome.value.turn.text.strip() if isinstance(outcome, Succeeded) else ""
        if not text or not (summary := await _stage(desk, past, part, clip(text, length))):
            log.warning("compaction_failed", run_id=str(past.run.id))
            break
        later = [each for each in past.rounds if each.run.seq > part[-1][0].run.seq]
        past = replace(past, summary=summary, digest=(), rounds=later)
    return past


def _parts(rounds: Sequence[Round], room: int) -> Iterator[list[tuple[Round, str]]]:
    """The rounds with their transcripts, in parts of at most `room` bytes."""
    part: list[tuple[Round, str]] = []
    size, longest = 0, min(_LONGEST_MESSAGE, room // 6)
    for each in rounds:
        asked = f"{each.question.byline}, {each.run.created_at:%Y-%m-%d}"
        text = f"{asked}: {clip(each.question.content, longest)}\nRepoDesk: {clip(ending_of(each), longest)}"
        if part and size + len(text.encode()) > room:
            yield part
            part, size = [], 0
        part.append((each, text))
        size += len(text.encode())
    yield part


def _summarizing(
    call: ModelCall, past: ThreadHistory, part: Sequence[tuple[Round, str]], length: int
) -> ModelCall:
    so_far = past.summary.text if past.summary else "None yet."
    material = "\n\n".join([f"Summary so far:\n{so_far}", "Messages:", *(text for _, text in part)])
    # The key follows the content, so a reply is never stored against messages that it did not see.
    digest = hashlib.sha256(material.encode()).hexdigest()[:16]
    instructions = Turn(role="system", text=_INSTRUCTIONS.format(words=length // 8))
    return replace(
        call,
        key=f"run:{past.run.id}:summary:{digest}",
        turns=(instructions, Turn(role="user", text=material)),
        tools=(),
        on_text=None,
        max_output_tokens=_OUTPUT_TOKENS,
    )


async def _stage(
    desk: Desk, past: ThreadHistory, part: Sequence[tuple[Round, str]], text: str
) -> Note | None:
    sources = [message for each, _ in part for message in each.messages]
    async with desk.db.transaction() as tx:
        run = await tx.lock(Run, past.run.id)
        if run is None or run.ended_at:
            return None
        lineage_id = await notes.derive(tx, sources, after=past.summary.lineage_id if past.summary else None)
        if lineage_id is None:
            return None
        run.has_summary = True
        summary = Note(
            **columns_of(run.actor),
            kind=NoteKind.SUMMARY,
            origin=NoteOrigin.RECORDED,
            text=text,
            lineage_id=lineage_id,
            thread_id=run.thread_id,
            staged_by=run.id,
            through_seq=part[-1][0].run.seq,
        )
        return await tx.insert(summary)
