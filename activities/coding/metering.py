"""Each of Codex's model calls is reserved against the budgets and settled through the ledger."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from activities.chat.texts import notice_for
from activities.coding.writes import value_of
from activities.desk import Desk
from activities.providers.metering import MeteredCall, Reservation, metered
from activities.providers.selection import selected
from infra.codex.provider import forward, lacks_responses_api
from infra.codex.proxy import ModelRequest
from models.access import Actor
from models.effects import EffectCause, Outcome
from models.failures import Problem, Refused, Uncertain
from models.providers.budgets import InputSize
from models.providers.completions import Billed
from models.providers.tables import ProviderCause, Purpose


class RecordedReply(Billed):
    """A reply as the ledger has it: with its events only if it is to be played back."""

    events: str = ""
    question: str = ""  # a digest of what Codex had been asked


async def call_for_codex(
    desk: Desk, spending: MeteredCall, request: ModelRequest, *, keep: bool = False
) -> bytes:
    """With `keep`, a repeat under the same key gets the same reply for free, until the ledger forgets it."""
    events, question = b"", request.question if keep else ""

    async def call(permit: Reservation) -> RecordedReply:
        nonlocal events
        if permit.terms.model != request.model:
            raise Refused(ProviderCause.ENDPOINT_CHANGED)
        reply = await forward(
            desk.models, permit.endpoint, request, permit.max_output_tokens, permit.progress
        )
        events = reply.events
        return RecordedReply(usage=reply.usage, events=events.decode() if keep else "", question=question)

    relayed = value_of(await _stoppable(desk, spending, request.size, call))
    if relayed.question != question:  # the reply that was paid for answers something else
        raise Uncertain(EffectCause.INTERRUPTED)
    return events or relayed.events.encode()


async def _stoppable(
    desk: Desk,
    spending: MeteredCall,
    size: InputSize,
    call: Callable[[Reservation], Awaitable[RecordedReply]],
) -> Outcome[RecordedReply]:
    """A stream that we cut ourselves is billed by estimate, as after Stop, and leaves nobody a doubt."""
    streaming, cancelled = asyncio.Event(), asyncio.Event()

    async def stream(permit: Reservation) -> RecordedReply:
        streaming.set()
        try:
            return await call(permit)
        finally:
            streaming.clear()

    async def once_cancelled() -> None:
        await cancelled.wait()
        raise Refused(EffectCause.INTERRUPTED)

    paying = asyncio.ensure_future(
        metered(desk, replace(spending, interruption=once_cancelled), size, RecordedReply, stream)
    )
    try:
        return await asyncio.shield(paying)
    except asyncio.CancelledError:
        cancelled.set()
        if not streaming.is_set():
            paying.cancel()
        await asyncio.gather(paying, return_exceptions=True)
        raise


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
