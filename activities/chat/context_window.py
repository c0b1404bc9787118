"""Keeps a run's prompt inside the model's context, and carries on if the model says that it is not."""

from collections.abc import Sequence
from dataclasses import replace

from activities.chat.compaction import compact
from activities.chat.history import ThreadHistory, with_distinct_ids
from activities.chat.prompt import PromptContext
from activities.chat.reasoning import with_kept_reasoning
from activities.desk import Desk
from activities.providers.calls import ModelCall, ask_model
from activities.providers.selection import selected, window_of
from activities.tools.offer import tools_within, window_needed
from infra.db.threads import MOST_ROUNDS
from models.chat.context_window import Window, shortened, tokens_of
from models.chat.runs import Run
from models.chat.threads import Thread
from models.effects import Outcome, Rejected
from models.failures import Refused
from models.providers.completions import Completion, ModelCause, Turn
from models.providers.tables import Purpose
from models.rows import now

_MOST_REFUSALS = 5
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
    if run.overflows or tokens_of(call.turns[1:]) > _SURELY_FITS:
        past, call = await _fit(desk, past, own, call, learned)
    else:  # the reservation reads the window anyway, and refuses the call if it is a small one
        call = replace(call, least_window=window_needed(call.tools))
    while (
        _too_long(outcome := await _ask(desk, past, call)) and run.overflows.count(run.step) < _MOST_REFUSALS
    ):
        limit, refused = None, tokens_of(call.turns, call.tools)
        if call.least_window:
            past, call = await _fit(desk, past, own, replace(call, least_window=0), learned)
        # Providers count the room for the answer too. With a short prompt, that is the likelier cause.
        elif call.max_output_tokens or tokens_of(call.turns[1:]) > 2 * _SURELY_FITS:
            past, call = await _shorten(desk, past, own, call, window := Window.below(refused))
            if tokens_of(call.turns, call.tools) < refused:
                limit = window.limit
            elif (fewer := tools_within(call.tools, window.limit)) != call.tools:
                call = replace(call, tools=fewer)
            elif call.max_output_tokens:
                break
        call = replace(call, key=await _note_refusal(desk, run, limit), max_output_tokens=_MODEST_OUTPUT)
    return outcome


async def _ask(desk: Desk, past: ThreadHistory, call: ModelCall) -> Outcome[Completion]:
    turns = with_kept_reasoning(desk.vault, (each.run for each in past.rounds), call.turns)
    return await ask_model(desk, replace(call, turns=turns))


async def _fit(
    desk: Desk, past: ThreadHistory, own: Sequence[Turn], call: ModelCall, learned: int | None
) -> tuple[ThreadHistory, ModelCall]:
    """Fits the tools and the conversation to the model's window, as far as that is known."""
    stated = await _context_window(desk, past.run)
    window = Window.of(stated, learned)
    if stated:
        call = replace(call, tools=tools_within(call.tools, stated))
    if tokens_of(call.turns, call.tools) > window.compact_at or len(past.rounds) == MOST_ROUNDS:
        return await _shorten(desk, past, own, call, window)
    return past, call


async def _context_window(desk: Desk, run: Run) -> int | None:
    try:
        async with desk.db.transaction() as tx:
            chat = await selected(desk, tx, run.workspace_id, Purpose.CHAT, run.id)
    except Refused:  # the call itself will say that there is no model
        return None
    return await window_of(desk, chat)


def _too_long(outcome: Outcome[Completion]) -> bool:
    return isinstance(outcome, Rejected) and outcome.cause == ModelCause.CONTEXT_TOO_LONG


async def _shorten(
    desk: Desk, past: ThreadHistory, own: Sequence[Turn], call: ModelCall, window: Window
) -> tuple[ThreadHistory, ModelCall]:
    """Shrinks the prompt to fit the window.

    It summarizes old rounds, then cuts tool results, then drops history. The question is never cut.
    """
    fixed = tokens_of([*replace(past, rounds=(), digest=()).turns(), *own], call.tools)
    if count := _worth_folding(past, window, room=window.compact_at - fixed):
        plain = replace(call, cache_key=None, note="", final_because=None, may_be_final=False)
        past = await compact(desk, past, count, plain, window.compact_at)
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
    """How many of the oldest rounds to summarize: 0 if that would save too little.

    The latest rounds are kept, up to a quarter of `room`.
    """
    sizes = [tokens_of(past.replay(each)) for each in past.rounds]
    left = room // 4
    count = len(sizes) - sum((left := left - size) >= 0 for size in reversed(sizes[-_KEPT_ROUNDS:]))
    return count if sum(sizes[:count]) > window.compact_at // 16 else 0


async def _note_refusal(desk: Desk, run: Run, limit: int | None) -> str:
    """Records that the prompt was refused as too long, and returns a new ledger key for the retry.

    The old key stays refused. The new one follows from stored state, so a repeated activity finds it too.
    """
    run.overflows += (run.step,)
    async with desk.db.transaction() as tx:
        if stored := await tx.lock(Run, run.id):
            stored.overflows = max(stored.overflows, run.overflows, key=len)
        if limit and (thread := await tx.get(Thread, run.thread_id)):
            thread.token_limit, thread.limited_at = limit, now()
    return run.call_key(run.step)
