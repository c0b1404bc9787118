"""/usage. An estimate is labelled as one, and an unknown price is never shown as zero."""

from collections.abc import Iterator
from decimal import Decimal
from uuid import UUID

from activities.update_context import MessageContext
from infra.db import spending
from infra.db.database import Tx
from models.providers.budgets import month_of
from models.providers.prices import dollars
from models.providers.spending import Budget, Charge, Totals
from models.rows import now
from models.text.markdown import literal
from models.workspaces.tables import Workspace

_MODELS_SHOWN = 8


async def spent(tx: Tx, subject_id: UUID) -> str:
    cost = cost_of(await spending.totals(tx, spending.of_subject(subject_id)))
    fallbacks = await spending.fallback_models(tx, subject_id)
    return f"{cost}, with the fallback model {', '.join(fallbacks)}" if fallbacks else cost


def cost_of(totals: Totals) -> str:
    if totals.calls and totals.unpriced_calls == totals.calls:
        return "price unknown"
    cost = dollars(totals.spent)
    if totals.estimated:
        cost += f" ({dollars(totals.estimated)} of it estimated)"
    if totals.unpriced_calls:
        cost += f", plus {_calls(totals.unpriced_calls)} with no known price"
    return cost


def limit_of(limit: Decimal | None) -> str:
    return "unlimited" if limit is None else dollars(limit) if limit else "free models only"


async def show_usage(said: MessageContext) -> None:
    tx, workspace_id, month = said.tx, said.actor.workspace_id, month_of(now())
    charges = spending.in_month(workspace_id, month)
    total = await spending.totals(tx, charges)
    budget = await spending.budget(tx, workspace_id) or Budget(workspace_id=workspace_id)
    lines = list(_balance_lines(total, budget))
    if total.calls and said.member:
        own = await spending.totals(tx, spending.of_member(workspace_id, month, said.member.id))
        lines.append(f"Yours: {_summary(own)}")
    by_model = sorted(
        (await spending.totals_by(tx, Charge.model, charges)).items(), key=lambda m: -m[1].spent
    )
    lines += [f"{literal(model)}: {_summary(totals)}" for model, totals in by_model[:_MODELS_SHOWN]]
    name = literal((await tx.get_one(Workspace, workspace_id)).name)
    await said.reply(
        "\n".join([f"**Usage of {name} in {month:%B %Y}** (UTC)\n", *(f"- {line}" for line in lines)])
    )


def _balance_lines(total: Totals, budget: Budget) -> Iterator[str]:
    yield f"Spent: {_summary(total)}"
    if total.calls:
        read = f"{total.input_tokens:,} in ({total.cached_tokens:,} cached, {total.cached_percent}%)"
        yield f"Tokens: {read}, {total.output_tokens:,} out"
    if total.in_flight:
        yield f"Reserved for running requests: {dollars(total.in_flight)}"
    if total.held:
        calls = _calls(total.unknown_calls)
        yield f"Held for {calls} whose outcome is unknown, until an admin verifies it: {dollars(total.held)}"
    monthly = limit_of(budget.per_month)
    if budget.per_month:
        left = budget.per_month - total.spent - total.held - total.in_flight
        monthly += f", {dollars(max(left, Decimal(0)))} left"
    yield f"Monthly budget: {monthly}"
    yield f"Budget for one request: {limit_of(budget.per_run)}"


def _summary(totals: Totals) -> str:
    return f"{_calls(totals.calls)}, {cost_of(totals)}" if totals.calls else "nothing yet"


def _calls(count: int) -> str:
    return f"{count:,} model call{'' if count == 1 else 's'}"
