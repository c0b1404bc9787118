"""Sends a card's decision to OpenCode, once. If that fails the user is told, and can decide again."""

from datetime import timedelta

from activities.desk import Desk
from activities.opencode import cards
from activities.opencode.authorization import check_may_act
from activities.opencode.host import Host
from activities.opencode.mode import Mode
from activities.opencode.texts import explain
from infra.db import deliveries
from infra.db.database import Tx
from infra.opencode.client import OpenCodeClient
from models.effects import Effect, EffectKind, Intent, Outcome, Rejected, Succeeded
from models.opencode.tables import Accepted, Binding, Card, CardState
from models.opencode.types import OpenCodeCause, Permission, Verdict
from models.rows import now
from models.text.markdown import code, literal
from models.text.shorten import cut_line

REMIND_AFTER = timedelta(minutes=5)
_OUTCOMES = {
    Verdict.ONCE: "✓ Allowed once.",
    Verdict.ALWAYS: "✓ Always allowed.",
    Verdict.REJECT: "✗ Denied.",
}


async def remind_when_due(desk: Desk, tx: Tx, card: Card) -> float | None:
    """The seconds until the one reminder, or None once it has been posted."""
    if (left := (card.created_at + REMIND_AFTER - now()).total_seconds()) > 0:
        return left
    reply_to = await deliveries.last_message_id(tx, card.key(0))
    text = "OpenCode is still waiting for your answer."
    await desk.outbox.post(tx, card.key("reminder"), card.actor, text, reply_to=reply_to, subject_id=card.id)
    return None


async def send_decision(host: Host, binding: Binding, card: Card) -> None:
    desk = host.desk
    client = await host.awake_client(binding)
    outcome = await _tell(host, client, card) if client else Rejected(OpenCodeCause.NOT_FOUND)
    async with desk.db.transaction() as tx:
        current = await tx.lock(Card, card.id)
        if current is None or current.state is not CardState.DECIDED or current.attempt != card.attempt:
            return
        if isinstance(outcome, Succeeded):
            await _confirm(desk, tx, current)
        elif outcome.cause == OpenCodeCause.NOT_FOUND:
            await cards.close(desk, tx, current, "OpenCode was no longer waiting for this.")
        else:
            await reopen(desk, tx, current, explain(outcome.cause))


async def reopen(desk: Desk, tx: Tx, card: Card, why: str) -> None:
    verb = "deny" if card.verdict is Verdict.REJECT else "allow"
    what = (
        f"I could not {verb} this automatically." if card.automatic else "Your answer did not reach OpenCode."
    )
    await desk.outbox.post(tx, card.key(f"failed:{card.attempt}"), card.actor, literal(f"{what} {why}"))
    if card.verdict is None:
        card.answers = card.answers[:-1]
    card.state, card.verdict, card.automatic, card.attempt = CardState.OPEN, None, False, card.attempt + 1
    card.reason = ""
    await cards.show(desk, tx, card)


async def _tell(host: Host, client: OpenCodeClient, card: Card) -> Outcome[Accepted]:
    async def admit(tx: Tx, _: Effect) -> None:
        await check_may_act(host.desk, tx, card.actor, host.name)

    async def call() -> Accepted:
        if card.verdict is None:
            await client.answer_questions(card.request_id, card.answers)
        elif card.verdict is Verdict.REJECT:
            await client.reject(card.request, card.reason)
        else:  # also for Always, which RepoDesk keeps itself
            await client.reply_to_permission(card.request_id, Verdict.ONCE)
        return Accepted()

    async def find() -> Accepted | None:
        still_waits = any(each.id == card.request_id for each in await client.pending_requests())
        return None if still_waits else Accepted()

    intent = Intent(
        card.key(f"reply:{card.attempt}"), EffectKind.OPENCODE_REPLY, Accepted, card.workspace_id, card.id
    )
    return await host.desk.ledger.perform(intent, call, admit=admit, find=find)


async def _confirm(desk: Desk, tx: Tx, card: Card) -> None:
    request = card.request
    if not isinstance(request, Permission):
        await cards.close(desk, tx, card, "✗ Dismissed." if card.verdict else "✓ Answered.")
        return
    is_denied = card.verdict is Verdict.REJECT
    if card.automatic and (is_denied or desk.shared(Mode).settings.allows_automatically(request.kind)):
        subject = code(cut_line(", ".join(request.patterns), 200))
        what = "Denied, because this turn is in Plan" if is_denied else "Allowed automatically"
        note = f"{what}: {literal(request.kind)} {subject}"
        await desk.outbox.post(tx, card.key("note"), card.actor, note, silent=True, can_wait=True)
    if card.reason:
        outcome = f"✗ Denied: {cut_line(card.reason, 200)}"
    else:
        outcome = _OUTCOMES[Verdict.ALWAYS if card.automatic else card.verdict or Verdict.ONCE]
    await cards.close(desk, tx, card, outcome)
