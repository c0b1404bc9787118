"""Collapsible messages with a Full output toggle. What is too long for one message is sent as a file."""

from activities.desk import Desk
from activities.opencode.authorization import require_entitled
from activities.opencode.buttons import ButtonKind, detail_of, tapped_row
from activities.update_context import CallbackContext
from infra.db import opencode
from infra.db.database import Tx
from models.delivery.tables import DeliveryKind
from models.opencode.tables import CollapsibleMessage
from models.opencode.texts import fits_one_message
from models.telegram.types import Keyboard


async def post_collapsible(
    desk: Desk, tx: Tx, fold: CollapsibleMessage, *, reply_to: int | None, silent: bool = False
) -> None:
    await desk.outbox.post(
        tx,
        fold.key,
        fold.actor,
        fold.brief,
        keyboard=_keyboard(fold, unfolded=False),
        reply_to=reply_to,
        subject_id=fold.turn_id,
        silent=silent,
        carried=True,
        can_wait=silent,
    )


async def toggle(tapped: CallbackContext) -> str:
    fold = await tapped_row(tapped, CollapsibleMessage)
    found = await opencode.lock_turn(tapped.tx, fold.turn_id)
    await require_entitled(tapped, found[0].host if found else None)
    outbox, unfold = tapped.desk.outbox, detail_of(tapped) == "full"
    if unfold and not fits_one_message(fold.full):
        await outbox.post(
            tapped.tx,
            f"{fold.key}:full",
            tapped.actor,
            fold.full,
            kind=DeliveryKind.ANSWER,
            reply_to=tapped.tap.message_id,
        )
        return "It is too long for this message, so it is below."
    text, keyboard = fold.full if unfold else fold.brief, _keyboard(fold, unfolded=unfold)
    await outbox.post(tapped.tx, tapped.key, tapped.actor, text, keyboard=keyboard, revises=fold.key)
    return ""


def _keyboard(fold: CollapsibleMessage, *, unfolded: bool) -> Keyboard:
    if fold.full == fold.brief:
        return fold.keyboard
    label, form = ("Show less", "brief") if unfolded else ("Full output", "full")
    return (*fold.keyboard, (ButtonKind.FOLD.button(label, fold.id, form),))
