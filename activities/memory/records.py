"""The tool that records decisions and to-dos. They are staged, and committed only with the run's answer."""

from typing import Literal
from uuid import UUID, uuid5

from pydantic import Field

from activities.desk import Desk
from activities.tools.tool import ToolUse, tool
from infra.db import notes, threads
from infra.db.database import Tx
from models.chat.runs import Run, RunState
from models.chat.threads import Message
from models.failures import Problem
from models.frozen import Frozen
from models.memory.tables import Note, NoteKind, NoteOrigin, NoteText
from models.rows import columns_of
from models.text.short_codes import as_code
from models.text.shorten import one_line

_MOST_PER_RUN = 20


class Record(Frozen):
    kind: Literal["decision", "todo", "done", "related"] = Field(description="related links another thread")
    text: NoteText = Field(description="One sentence")
    code: str = Field("", description="Of the to-do that is done, or of the related thread")


@tool
async def record_discussion(use: ToolUse, record: Record) -> str:
    """Records, in a sentence that stands alone, a decision or to-do that people here have just stated."""
    async with use.desk.db.transaction() as tx:
        run = await tx.lock(Run, use.run.id)
        if run is None or run.ended_at:
            raise Problem("The request has ended.")
        if len(await notes.staged(tx, run.id)) >= _MOST_PER_RUN:
            raise Problem(f"One request can make {_MOST_PER_RUN} records.")
        if (lineage_id := await notes.derive(tx, await _sources(tx, run))) is None:
            raise Problem("The message was changed meanwhile.")
        note = Note(
            id=_id_of(use),
            **columns_of(run.actor),
            kind=NoteKind(record.kind),
            origin=NoteOrigin.RECORDED,
            text=one_line(record.text),
            lineage_id=lineage_id,
            thread_id=run.thread_id,
            staged_by=run.id,
        )
        await _point(tx, run, note, as_code(record.code))
        await tx.insert_new(note)
    return f"Recorded as {note.code}."


async def settle(desk: Desk, tx: Tx, run: Run) -> None:
    if run.state is not RunState.ANSWERED:
        await notes.discard_staged(tx, run.id)
    elif run.step or run.has_summary:
        await notes.commit_staged(tx, run.id)


def _id_of(use: ToolUse) -> UUID:
    """The record's id, the same if the call is repeated. It shares the run id's prefix, to sort by age."""
    return UUID(bytes=use.run.id.bytes[:9] + uuid5(use.run.id, use.key).bytes[9:])


async def _sources(tx: Tx, run: Run) -> list[Message]:
    """The messages that a record comes from.

    The question, and the round before it: "yes, let's do that" means nothing alone.
    """
    thread, question, _, _ = await threads.opening(tx, run)
    earlier = await threads.rounds_before(tx, run, thread, None)
    return [*(earlier[-1].messages if earlier else ()), question]


async def _point(tx: Tx, run: Run, note: Note, code: str) -> None:
    if note.kind is NoteKind.DONE:
        todos = [todo for todo in await notes.open_todos(tx, run.actor) if todo.is_from(run.address)]
        if not (todo := next((todo for todo in todos if todo.code == code), None)):
            raise Problem("\n".join(["No open to-do has that code.", *(todo.line for todo in todos[:20])]))
        note.about_id, note.text = todo.id, f"to-do {todo.code}: {note.text}"
    if note.kind is NoteKind.RELATED:
        if not (thread := await threads.by_code(tx, run.actor, code)):
            raise Problem("No thread here has that code. query_chat_history shows them.")
        note.related_id, note.text = thread.id, f"thread {code}: {note.text}"
