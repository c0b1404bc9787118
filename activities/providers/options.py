"""A workspace needs a model, and prices if it has a budget. /settings shows both."""

from collections.abc import Sequence

from activities.desk import Desk
from activities.providers.selection import SelectedModel, selected
from activities.providers.usage import limit_of
from activities.update_context import UpdateContext
from activities.workspaces.options import Check, Options
from infra.db.database import Tx
from models.failures import Refused
from models.providers.tables import Purpose
from models.text.markdown import literal
from models.workspaces.tables import Workspace


async def _chat(desk: Desk, tx: Tx, workspace: Workspace) -> SelectedModel | None:
    try:
        return await selected(desk, tx, workspace.id, Purpose.CHAT)
    except Refused:
        return None


async def _lacks_model(desk: Desk, tx: Tx, workspace: Workspace) -> str | None:
    return None if await _chat(desk, tx, workspace) else "Add a provider and select a model for chat."


async def _lacks_prices(desk: Desk, tx: Tx, workspace: Workspace) -> str | None:
    chat = await _chat(desk, tx, workspace)
    if chat is None or chat.terms.facts.prices or chat.budget is None:
        return None
    if chat.budget.per_run is None and chat.budget.per_month is None:
        return None
    return f"A budget needs the price of {chat.terms.model}. Enter it as an override, or remove the budget."


async def _lines(exchange: UpdateContext) -> Sequence[str]:
    workspace = await exchange.tx.get_one(Workspace, exchange.actor.workspace_id)
    chat = await _chat(exchange.desk, exchange.tx, workspace)
    if chat is None:
        return ["Model: none yet"]
    thinking = f", thinking {chat.terms.thinking}" if chat.terms.thinking else ""
    monthly = limit_of(chat.budget.per_month if chat.budget else None)
    return [f"Model: {literal(chat.terms.model)}{thinking}", f"Monthly budget: {monthly}"]


OPTIONS = Options(checks=[Check("model", _lacks_model), Check("prices", _lacks_prices)], lines=_lines)
