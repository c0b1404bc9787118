"""Meters Codex's model calls: each is reserved against the budgets and settled through the ledger."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from activities.chat.texts import notice_for
from activities.coding.writes import value_of
from activities.desk import Desk
from activities.providers.metering import MeteredCall, Reservation, metered
from activities.providers.selection import selected, window_of
from activities.providers.texts import LEAST_CODING_WINDOW, RAISE_WINDOW, small_window
from infra.codex.provider import ModelReply, cannot_serve_codex, forward, until_usable
from infra.codex.proxy import ModelRequest
from infra.llm.client import ModelClient
from models.access import Actor
from models.effects import EffectCause, Outcome
from models.failures import Problem, Refused, Uncertain
from models.providers.budgets import ENOUGH_OUTPUT_TOKENS, InputSize
from models.providers.completions import Billed, Endpoint
from models.providers.tables import ProviderCause, Purpose

BUSY_PATIENCE_SECONDS = 120  # then the sandbox is given up, and the workflow does the waiting


class RecordedReply(Billed):
    """A model reply as the ledger stores it. It has its events only if it may be replayed."""

    events: str = ""
    question: str = ""  # a digest of what Codex had been asked
    fault: str | None = None


async def call_for_codex(
    desk: Desk, spending: MeteredCall, request: ModelRequest, *, keep: bool = False
) -> bytes:
    """Makes a metered model call for Codex, and returns the reply's event stream.

    With `keep`, a repeat under the same key gets the same reply for free, until the ledger forgets it.
    """

    async def send(request: ModelRequest, number: int) -> ModelReply:
        this_try = replace(
            spending,
            key=f"{spending.key}:again:{number}" if number else spending.key,
            patience=BUSY_PATIENCE_SECONDS,
            least_window=window_for(request),
        )
        return await _call_once(desk, this_try, request, keep)

    return await until_usable(request, send)


def window_for(request: ModelRequest) -> int:
    """The least context window that holds the request and a reply of some use."""
    return request.size.tokens(3) + ENOUGH_OUTPUT_TOKENS


async def _call_once(desk: Desk, spending: MeteredCall, request: ModelRequest, keep: bool) -> ModelReply:
    events, question = b"", request.question if keep else ""

    async def call(permit: Reservation) -> RecordedReply:
        nonlocal events
        if permit.terms.model != request.model and not permit.is_fallback:
            raise Refused(ProviderCause.ENDPOINT_CHANGED)
        reply = await forward(
            desk.models,
            permit.endpoint,
            request,
            permit.max_output_tokens,
            permit.progress,
            thinking=permit.terms.thinking,
            fallback_model=permit.terms.model if permit.is_fallback else None,
        )
        events = reply.events
        kept = events.decode() if keep else ""
        return RecordedReply(usage=reply.usage, events=kept, question=question, fault=reply.fault)

    recorded = value_of(await _stoppable(desk, spending, request.size, call))
    if recorded.question != question:  # the reply that was paid for answers something else
        raise Uncertain(EffectCause.INTERRUPTED)
    return ModelReply(events or recorded.events.encode(), recorded.usage, recorded.fault)


async def _stoppable(
    desk: Desk,
    spending: MeteredCall,
    size: InputSize,
    call: Callable[[Reservation], Awaitable[RecordedReply]],
) -> Outcome[RecordedReply]:
    """Makes a metered call. If we cancel its stream, it is charged by estimate and not left unknown."""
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
    await check_model(desk.models, chosen.endpoint, chosen.terms.model, await window_of(desk, chosen))


async def check_model(client: ModelClient, endpoint: Endpoint, model: str, window: int | None) -> None:
    """Raises `Problem`, with the fix, if Codex could not work with this model."""
    if window and window < LEAST_CODING_WINDOW:
        raise Problem(f"{small_window(model, window)} {RAISE_WINDOW}")
    if await cannot_serve_codex(client, endpoint):
        raise Problem(
            "Codex needs the Responses API, Chat Completions or Messages, and none of them answers at the "
            "provider's address. Check the base URL, which usually ends in /v1."
        )
