"""Reasoning that outlives its run. DeepSeek wants that of tool-calling turns back in all later requests."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from pydantic import TypeAdapter

from infra.crypto import Vault
from models.chat.runs import Run
from models.failures import Problem
from models.providers.completions import Turn

_BY_FIRST_CALL = TypeAdapter(dict[str, str])


def keep_reasoning(vault: Vault, run: Run, turn: Turn) -> None:
    kept = _kept(vault, run) | {turn.tool_calls[0].id: turn.reasoning or ""}
    run.sealed_reasoning = vault.seal(_BY_FIRST_CALL.dump_json(kept).decode(), _place(run))


def with_kept_reasoning(vault: Vault, earlier: Iterable[Run], turns: Sequence[Turn]) -> tuple[Turn, ...]:
    kept = {call_id: reasoning for run in earlier for call_id, reasoning in _kept(vault, run).items()}
    return tuple(
        turn.model_copy(update={"reasoning": kept[turn.tool_calls[0].id]})
        if turn.tool_calls and not turn.reasoning and turn.tool_calls[0].id in kept
        else turn
        for turn in turns
    )


def _kept(vault: Vault, run: Run) -> dict[str, str]:
    if run.sealed_reasoning:
        with suppress(Problem):  # an answer does not depend on it
            return _BY_FIRST_CALL.validate_json(vault.open(run.sealed_reasoning, _place(run)))
    return {}


def _place(run: Run) -> str:
    return f"run:{run.id}:reasoning"
