"""The one way to ask a model: through the ledger, within budget, for someone who still has access."""

from collections.abc import Callable
from dataclasses import dataclass

from activities.desk import Desk
from activities.providers.metering import MeteredCall, Reservation, metered
from models.effects import Outcome
from models.providers.budgets import InputSize
from models.providers.completions import Completion, Prompt, ToolSpec, Turn, with_note

ANSWER_NOW = (
    "You can call no more tools for this request. Answer now from what you have read, "
    "and say briefly what you could not check."
)


@dataclass(frozen=True, kw_only=True)
class ModelCall(MeteredCall):
    turns: tuple[Turn, ...]
    tools: tuple[ToolSpec, ...] = ()
    on_text: Callable[[str], None] | None = None
    cache_key: str | None = None
    note: str = ""  # for this call alone, after the last turn
    final_because: str | None = None  # the model must answer without tools, for this cause
    may_be_final: bool = False  # it must do so too if the budget would not cover a further call


async def ask_model(desk: Desk, call: ModelCall) -> Outcome[Completion]:
    async def stream(permit: Reservation) -> Completion:
        final_because = call.final_because or (permit.last_within if call.may_be_final else None)
        note = ANSWER_NOW if final_because else call.note
        prompt = Prompt(
            model=permit.terms.model,
            turns=with_note(call.turns, note) if note else call.turns,
            tools=call.tools,
            max_output_tokens=permit.max_output_tokens,
            thinking=permit.terms.thinking,
            may_call_tools=final_because is None,
            cache_key=call.cache_key,
        )
        completion = await desk.models.complete(permit.endpoint, prompt, call.on_text, permit.progress)
        fallback = permit.terms.model if permit.is_fallback else None
        return completion.model_copy(update={"fallback": fallback, "final_because": final_because})

    size = InputSize.of(Prompt(model="", turns=call.turns, tools=call.tools))
    return await metered(desk, call, size, Completion, stream)
