"""Approval cards: posting one, and handling Approve, Reject and Check again."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar
from uuid import UUID

from activities.approvals.action import Action, Card
from activities.desk import Desk
from activities.feature import Callback
from activities.inbox.due import note_waiting
from activities.update_context import CallbackContext, MessageContext
from infra.db import approvals
from infra.db.database import Tx
from models.access import Actor
from models.approvals import LIFETIME, Approval, ApprovalState, canonical, digest_of
from models.chat.runs import Run
from models.frozen import Frozen
from models.jobs import JobKind
from models.rows import columns_of, now
from models.telegram.types import Keyboard
from models.text.markdown import literal

P = TypeVar("P", bound=Frozen)

_DETAILS_ON_CARD = 1800  # characters of Markdown that fit in one message, whatever they are
_DIGEST_ON_BUTTON = 16
_WITHDRAWN = "This proposal was withdrawn. Nothing was done."
_STATE_TEXTS = {
    ApprovalState.PENDING: "Waiting for approval.",
    ApprovalState.APPROVED: "Approved.",
    ApprovalState.REJECTED: "Rejected. Nothing was done.",
    ApprovalState.EXPIRED: "Expired. Nothing was done; ask again if you still want it.",
    ApprovalState.DONE: "Approved and done.",
    ApprovalState.FAILED: "Approved, but it could not be done.",
    ApprovalState.UNCERTAIN: "Approved, but the outcome is unconfirmed.",
}


async def propose(
    desk: Desk,
    tx: Tx,
    key: str,
    actor: Actor,
    action: Action[P],
    payload: P,
    *,
    subject_id: UUID | None = None,
    reply_to: int | None = None,
) -> None:
    """Shows the card, unless one was proposed under the same key, or the run that proposes it has ended."""
    if subject_id and (run := await tx.lock(Run, subject_id)) and run.ended_at:
        return
    text = canonical(payload)
    approval = Approval(
        **columns_of(actor),
        key=key,
        subject_id=subject_id,
        action=action.name,
        payload=text,
        digest=digest_of(text),
        expires_at=now() + LIFETIME,
    )
    if not await tx.insert_new(approval):
        return
    await note_waiting(desk, tx, actor)
    post = partial(desk.outbox.post, tx, to=actor, subject_id=approval.id, reply_to=reply_to)
    card = action.describe(payload)
    if len(card.details) > _DETAILS_ON_CARD:
        await post(key=f"approval:{approval.id}:details", markdown=card.details)
    await post(key=_card_key(approval), markdown=_text(card), keyboard=_buttons(approval))
    await desk.jobs.start(tx, JobKind.APPROVAL, approval.id, actor.workspace_id)


async def move(
    desk: Desk, tx: Tx, approval: Approval, state: ApprovalState, status: str = "", details: str | None = None
) -> None:
    """Changes the state and the card together. `status` is plain text in place of the state's own line."""
    approval.state, card = state, _card(desk, approval)
    if state is ApprovalState.UNCERTAIN:
        await note_waiting(desk, tx, approval.actor)
    if details and len(details) <= _DETAILS_ON_CARD:
        card = Card(card.question, details)
    await desk.outbox.post(
        tx,
        f"{_card_key(approval)}:{state}" + (f":{approval.checks}" if approval.checks else ""),
        approval.actor,
        f"{_text(card)}\n\n**{literal(status) or _STATE_TEXTS[state]}**",
        revises=_card_key(approval),
        subject_id=approval.id,
    )


async def withdraw(desk: Desk, tx: Tx, approval: Approval, why: str) -> None:
    """Closes a locked approval that is still waiting. Its card loses its buttons and says `why`."""
    if approval.state is ApprovalState.PENDING:
        approval.decided_at = now()
        await move(desk, tx, approval, ApprovalState.REJECTED, why)
        await desk.jobs.nudge(tx, JobKind.APPROVAL, approval.id)


async def withdraw_without_access(desk: Desk, tx: Tx, approval: Approval) -> None:
    """Rejects the approval of a removed member or group. The card's new text reveals nothing private."""
    approval.state, approval.decided_at, key = ApprovalState.REJECTED, now(), _card_key(approval)
    await desk.outbox.post(tx, f"{key}:withdrawn", approval.address, _WITHDRAWN, revises=key)
    await desk.jobs.nudge(tx, JobKind.APPROVAL, approval.id)


async def expire_if_late(desk: Desk, tx: Tx, approval: Approval) -> None:
    if approval.state is ApprovalState.PENDING and approval.expires_at <= now():
        await move(desk, tx, approval, ApprovalState.EXPIRED)


async def status(said: MessageContext) -> Sequence[str]:
    unsettled = await approvals.unsettled_for(said.tx, said.actor)
    return [f"{_card(said.desk, approval).question} {_STATE_TEXTS[approval.state]}" for approval in unsettled]


async def _decide(decision: ApprovalState, tapped: CallbackContext) -> str:
    desk, tx = tapped.desk, tapped.tx
    approval = tapped.row_id and await tx.lock(Approval, tapped.row_id)
    if not approval or approval.address != tapped.address:
        return "This proposal is no longer kept."
    if refusal := _refusal(tapped, approval):
        return refusal
    if not approval.is_intact or tapped.argument.partition(":")[2] != approval.digest[:_DIGEST_ON_BUTTON]:
        return "This proposal has changed since it was shown, so it cannot be decided. Ask again."
    await expire_if_late(desk, tx, approval)
    if approval.state is not ApprovalState.PENDING:
        told = _STATE_TEXTS[approval.state]
        return told if approval.state is ApprovalState.EXPIRED else f"Already decided: {told}"
    approval.decided_by, approval.decided_at = tapped.sender.id, now()
    await move(desk, tx, approval, decision)
    await desk.jobs.nudge(tx, JobKind.APPROVAL, approval.id)
    return _STATE_TEXTS[decision]


def _refusal(tapped: CallbackContext, approval: Approval) -> str | None:
    if tapped.desk.catalog.actions[approval.action].by_admin:
        if not (tapped.by_admin and tapped.actor.workspace_id == approval.workspace_id):
            return "Only an admin of the workspace can decide this."
    elif tapped.sender.id != approval.user_id:
        return "Only the person who asked can decide this."
    return None


async def _check_again(tapped: CallbackContext) -> str:
    approval = tapped.row_id and await tapped.tx.lock(Approval, tapped.row_id)
    if not approval or approval.address != tapped.address:
        return "This proposal is no longer kept."
    if refusal := _refusal(tapped, approval):
        return refusal
    if approval.state is not ApprovalState.UNCERTAIN:
        return _STATE_TEXTS[approval.state]
    approval.state = ApprovalState.APPROVED
    approval.checks += 1
    await tapped.desk.jobs.start(tapped.tx, JobKind.APPROVAL, approval.id, approval.workspace_id)
    return "Checking again."


def _card(desk: Desk, approval: Approval) -> Card:
    action = desk.catalog.actions[approval.action]
    return action.describe(action.payload.model_validate_json(approval.payload))


def _text(card: Card) -> str:
    details = card.details if len(card.details) <= _DETAILS_ON_CARD else "It is shown in full above."
    return f"**{card.question}**\n\n{details}"


def _card_key(approval: Approval) -> str:
    return f"approval:{approval.id}:card"


def _buttons(approval: Approval) -> Keyboard:
    digest = approval.digest[:_DIGEST_ON_BUTTON]
    return ((APPROVE.button("Approve", approval.id, digest), REJECT.button("Reject", approval.id, digest)),)


APPROVE = Callback("approve", partial(_decide, ApprovalState.APPROVED))
REJECT = Callback("reject", partial(_decide, ApprovalState.REJECTED))
CHECK_AGAIN = Callback("check", _check_again)
