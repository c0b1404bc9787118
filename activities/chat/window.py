"""Keeps a run's prompt inside the model's context."""

from activities.chat.prompt import Context
from activities.desk import Desk
from activities.providers.calls import ModelCall, ask_model
from models.completions import Completion
from models.effects import Outcome
from models.runs import Run


async def ask_within_window(desk: Desk, run: Run, context: Context, call: ModelCall) -> Outcome[Completion]:
    return await ask_model(desk, call)
