"""Keeps a run's prompt inside the model's context, and carries on if the model says that it is not."""

from collections.abc import Sequence
from dataclasses import replace

from activities.chat.compaction import compact
from activities.chat.history import ThreadHistory, with_distinct_ids
from activities.chat.prompt import PromptContext
from activities.desk import Desk
from activities.providers.calls import ModelCall, ask_model
from activities.providers.selection import selected
from infra.db.threads import MOST_ROUNDS
from models.chat.context_window import Window, shortened, tokens_of
from models.chat.runs import Run
from models.chat.threads import Thread
from models.effects import Outcome, Rejected
from models.failures import Refused
from models.providers.completions import Completion, ModelCause, Turn
from models.providers.tables import Purpose
from models.rows import now

_MOST_REFUSALS = 4
_KEPT_ROUNDS = 20
_SURELY_FITS = 2000  # tokens after the system prompt, below which the window is not worth a query
_MODEST_OUTPUT = 4096


async def ask_within_window(
    desk: Desk, run: Run, context: PromptContext, call: ModelCall
) -> Outcome[Completion]:
    past, own = context.past, call.turns[context.question_at :]
    learned = past.thread.learned_limit(now())
    if learned or run.overflows:
        call = replace(call, max_output_tokens=_MODEST_OUTPUT)
    if tokens_of(call.turns[1:]) > _SURELY_FITS:
        window = Window.of(await _context_window(desk, run), learned)
        if tokens_of(call.turns, call.tools) > window.compact_at or len(past.rounds) == MOST_ROUNDS:
            past, call = await _shorten(desk, past, own, call, window)
    while (
        _too_long(outcome := await ask_model(desk, call)) and run.overflows.count(run.step) < _MOST_REFUSALS
    ):
        limit = None
        # Providers count the room for the answer too. With a short prompt, that is the likelier cause.
        if call.max_output_tokens or tokens_of(call.turns[1:]) > 2 * _SURELY_FITS:
            refused = tokens_of(call.turns, call.tools)
            past, call = await _shorten(desk, past, own, call, window := Window.below(refused))
            if tokens_of(call.turns, call.tools) < refused:
                limit = window.limit
            elif call.max_output_tokens:
                break
        call = replace(call, key=await _note_refusal(desk, run, limit), max_output_tokens=_MODEST_OUTPUT)
    return outcome


async def _context_window(desk: Desk, run: Run) -> int | None:
    try:
        async with desk.db.transaction() as tx:
            chat = await selected(desk, tx, run.workspace_id, Purpose.CHAT, run.id)
    except Refused:  # the call itself will say that there is no model
        return None
    return chat.terms.facts.context_window


def _too_long(outcome: Outcome[Completion]) -> bool:
    return isinstance(outcome, Rejected) and outcome.cause == ModelCause.CONTEXT_TOO_LONG


async def _shorten(
    desk: Desk, past: ThreadHistory, own: Sequence[Turn], call: ModelCall, window: Window
) -> tuple[ThreadHistory, ModelCall]:
    """Compacts, then cuts what tools returned, and only then leaves the past out. Never the question."""
    fixed = tokens_of([*replace(past, rounds=(), digest=()).turns(), *own], call.tools)
    if count := _worth_folding(past, window, room=window.compact_at - fixed):
        past = await compact(desk, past, count, call, window.compact_at)
    shown, room = past, window.limit - tokens_of((), call.tools)
    while tokens_of(turns := shortened([*shown.turns(), *own], room)) > room:
        if shown.digest or shown.rounds:
            shown = replace(shown, digest=(), rounds=shown.rounds[len(shown.rounds) // 2 + 1 :])
        elif shown.notes:
            shown = replace(shown, notes=())
        else:
            break
    return past, replace(call, turns=tuple(with_distinct_ids(turns)))


def _worth_folding(past: ThreadHistory, window: Window, room: int) -> int:
    """All but the last rounds that fill a quarter of the room; none if a summary would save too little."""
    sizes = [tokens_of(past.replay(each)) for each in past.rounds]
    left = room // 4
    count = len(sizes) - sum((left := left - size) >= 0 for size in reversed(sizes[-_KEPT_ROUNDS:]))
    return count if sum(sizes[:count]) > window.compact_at // 16 else 0


async def _note_refusal(desk: Desk, run: Run, limit: int | None) -> str:
    """A refused key stays refused, so the step takes a new one, which a repeat of the activity finds too."""
    run.overflows += (run.step,)
    async with desk.db.transaction() as tx:
        if stored := await tx.lock(Run, run.id):
            stored.overflows = max(stored.overflows, run.overflows, key=len)
        if limit and (thread := await tx.get(Thread, run.thread_id)):
            thread.token_limit, thread.limited_at = limit, now()
    return run.call_key(run.step)
