"""The one way to ask a model: through the ledger, within budget, for someone who still has access."""

from collections.abc import Callable
from dataclasses import dataclass

from activities.desk import Desk
from activities.providers.metering import MeteredCall, Reservation, metered
from models.effects import Outcome
from models.providers.budgets import InputSize
from models.providers.completions import Completion, Prompt, ToolSpec, Turn


@dataclass(frozen=True, kw_only=True)
class ModelCall(MeteredCall):
    turns: tuple[Turn, ...]
    tools: tuple[ToolSpec, ...] = ()
    on_text: Callable[[str], None] | None = None


async def ask_model(desk: Desk, call: ModelCall) -> Outcome[Completion]:
    async def stream(permit: Reservation) -> Completion:
        prompt = Prompt(
            model=permit.terms.model,
            turns=call.turns,
            tools=call.tools,
            max_output_tokens=permit.max_output_tokens,
            thinking=permit.terms.thinking,
        )
        return await desk.models.complete(permit.endpoint, prompt, call.on_text, permit.progress)

    size = InputSize.of(Prompt(model="", turns=call.turns, tools=call.tools))
    return await metered(desk, call, size, Completion, stream)
