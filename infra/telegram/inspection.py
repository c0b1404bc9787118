"""Reads the bot's membership and rights in a group."""

from infra.telegram.session import Session
from models.frozen import Frozen


class BotGroupStatus(Frozen):
    is_forum: bool
    is_present: bool
    is_admin: bool
    can_write: bool
    can_manage_topics: bool


async def bot_status_in(session: Session, chat_id: int) -> BotGroupStatus:
    chat = await session.call("getChat", chat_id=chat_id)
    member = await session.call("getChatMember", chat_id=chat_id, user_id=session.bot_id)
    is_admin = member["status"] == "administrator"
    rights = member if member["status"] == "restricted" else chat.get("permissions", {})
    return BotGroupStatus(
        is_forum=chat.get("is_forum", False),
        is_present=member["status"] not in ("left", "kicked") and member.get("is_member", True),
        is_admin=is_admin,
        can_write=is_admin or rights.get("can_send_messages", True),
        can_manage_topics=is_admin and member.get("can_manage_topics", True),
    )
