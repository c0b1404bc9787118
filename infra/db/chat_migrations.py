"""Moves every row that names a group, in whichever table, to the group's new id."""

import contextlib

from sqlalchemy import Table, delete, exc, update
from sqlmodel import col

from infra.db.database import Tx
from infra.db.schema import schema
from models.delivery.tables import SentMessage
from models.telegram.inbox import ChatMove

# A supergroup numbers its messages afresh, so an old number would point at the wrong one.
_MESSAGE_NUMBERS = ("telegram_id", "reply_to", "message_id")


async def move(tx: Tx, old_id: int, new_id: int) -> None:
    """Moves a group's rows to its new chat id. A repeat catches rows written under the old id since."""
    await tx.insert_new(ChatMove(old_id=old_id, new_id=new_id))
    await tx.exec(delete(SentMessage).where(col(SentMessage.chat_id) == old_id))
    for table in schema().tables.values():
        if "chat_id" in table.c:
            with contextlib.suppress(exc.IntegrityError):  # what was set up under the new id wins
                async with tx.attempt():
                    await _move_rows(tx, table, old_id, new_id)


async def _move_rows(tx: Tx, table: Table, old_id: int, new_id: int) -> None:
    stale = {name: None for name in _MESSAGE_NUMBERS if name in table.c and table.c[name].nullable}
    await tx.exec(update(table).where(table.c.chat_id == old_id).values(chat_id=new_id, **stale))


async def current_id(tx: Tx, chat_id: int | None) -> int | None:
    """The chat's current id, given a possibly old one from outside the database, such as TELEGRAM_CHAT_ID."""
    moved = await tx.get(ChatMove, chat_id) if chat_id else None
    return moved.new_id if moved else chat_id
