"""Steers a run to an answer: flags repeated tool calls, stops loops, and retries an unusable reply once."""

import json
from collections.abc import Sequence
from contextlib import suppress

from models.chat.runs import Run, RunCause
from models.effects import Outcome, Succeeded
from models.providers.completions import Completion, ModelCause, ToolCall, Turn, with_note

SECOND_TRY = (
    "Your last reply was empty, or held a tool call that was not valid. "
    "Answer the question now, or call a tool with arguments that fit its schema."
)
_REPEATED = "You made this same call earlier and got the same result. Try something else, or answer."
_MOST_STEPS_WITHOUT_NEWS = 3
_TIME_FOR_ANSWER = (0.2, 0.4)  # the least and the most of a run's time that is kept for it
_LEAST_TOOL_SECONDS = 3


def mark_repeats(turns: Sequence[Turn]) -> tuple[list[Turn], bool]:
    """A run's own turns, with a note on each result that is nothing new; and whether it goes in circles."""
    earlier: dict[tuple[str, str], str] = {}
    this_step: dict[tuple[str, str], str] = {}
    calls: dict[str | None, ToolCall] = {}
    marked, steps_without_news = [], 0
    for turn in turns:
        if turn.tool_calls:
            earlier.update(this_step)
            this_step, calls = {}, {call.id: call for call in turn.tool_calls}
            steps_without_news += 1
        elif call := calls.get(turn.tool_call_id):
            this_step[key := (call.name, _canonical(call.arguments))] = turn.text
            # The first result from a repository can have its AGENTS.md appended.
            if key in earlier and earlier[key].startswith(turn.text):
                [turn] = with_note((turn,), _REPEATED)
            else:
                steps_without_news = 0
        marked.append(turn)
    return marked, steps_without_news >= _MOST_STEPS_WITHOUT_NEWS


def is_short_of_time(run: Run, seconds_left: float, timeout: float) -> bool:
    """Whether a further round of tools would leave too little time to answer, at this run's pace."""
    if not run.step:
        return False
    least, most = (share * timeout for share in _TIME_FOR_ANSWER)
    one_step = (timeout - seconds_left) / run.step
    return seconds_left < min(max(least, 2 * one_step), most)


def seconds_for_tools(seconds_left: float, timeout: float) -> float:
    """How long a step's tools may take, so that the model can still answer without the slow ones."""
    return max(seconds_left - _TIME_FOR_ANSWER[0] * timeout, min(_LEAST_TOOL_SECONDS, seconds_left / 2))


def fault_in(outcome: Outcome[Completion]) -> str | None:
    """Why the outcome is neither an answer nor tool calls that may be run."""
    if not isinstance(outcome, Succeeded):
        return outcome.cause
    completion = outcome.value
    if completion.turn.tool_calls:
        return completion.final_because
    if completion.turn.text.strip():
        return None
    return ModelCause.OUTPUT_LIMIT if completion.truncated else RunCause.EMPTY_ANSWER


def deserves_second_try(run: Run, outcome: Outcome[Completion]) -> bool:
    """Once for each step: after a call that the provider refused as malformed, or a bad reply to tools."""
    if run.step in run.second_tries:
        return False
    return bool(run.step) if isinstance(outcome, Succeeded) else outcome.cause == ModelCause.MALFORMED_CALL


def _canonical(arguments: str) -> str:
    with suppress(ValueError, RecursionError):
        return json.dumps(json.loads(arguments), sort_keys=True)
    return arguments
