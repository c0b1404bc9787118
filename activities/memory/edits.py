"""Deletes the memories that were derived from a message when its text is edited."""

from activities.intake.routing import Router
from activities.update_context import ChatEventContext
from infra.db import history, notes, pieces
from models.chat.threads import Message
from models.telegram.types import Edited


async def invalidate_edited(observed: ChatEventContext) -> None:
    """Deletes what was derived from a message whose text was edited.

    It runs before the new words are stored, because Telegram also reports edits that change none.
    """
    if not isinstance(observed.event, Edited):
        return
    tx, edited = observed.tx, observed.event.message
    where = edited.address.chat_id, edited.message_id
    piece = await pieces.by_telegram_id(tx, *where)
    if piece and piece.question_id:
        message = await tx.lock(Message, piece.question_id)
    else:
        message = await history.lock_by_telegram_id(tx, *where)
    router = observed.desk.shared(Router)
    unchanged = router.words_of(edited), router.argument_of(edited)  # older rows hold no formatting
    if message and (piece or message).text.strip() not in unchanged:
        await notes.invalidate(tx, message.id)
