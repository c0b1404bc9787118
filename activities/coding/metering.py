"""Each of Codex's model calls is reserved against the budgets and settled through the ledger."""

from activities.chat.notices import notice_for
from activities.coding.outcomes import value_of
from activities.desk import Desk
from activities.providers.metering import Permit, Spending, metered
from activities.providers.selection import selected
from infra.codex.provider import forward, lacks_responses_api
from infra.codex.proxy import ModelRequest
from models.access import Actor
from models.completions import Billed
from models.failures import Problem, Refused
from models.providers import ProviderCause, Purpose


async def call_for_codex(desk: Desk, spending: Spending, request: ModelRequest) -> bytes:
    """Give each call a key of its own: the reply goes to Codex and is not stored."""
    events = b""

    async def call(permit: Permit) -> Billed:
        nonlocal events
        if permit.terms.model != request.model:
            raise Refused(ProviderCause.ENDPOINT_CHANGED)
        reply = await forward(
            desk.models, permit.endpoint, request, permit.max_output_tokens, permit.progress
        )
        events = reply.events
        return Billed(usage=reply.usage)

    value_of(await metered(desk, spending, request.size, Billed, call))
    return events


async def require_model(desk: Desk, actor: Actor, purpose: Purpose = Purpose.CODEX) -> None:
    try:
        async with desk.db.transaction() as tx:
            chosen = await selected(desk, tx, actor.workspace_id, purpose)
    except Refused as refusal:
        raise Problem(notice_for(refusal.cause).text.replace("`", "")) from None
    if await lacks_responses_api(desk.models, chosen.endpoint):
        raise Problem(
            "Codex needs the Responses API, which the selected provider does not offer. "
            "Whoever runs this bot can select a model for Codex at a provider that does."
        )
