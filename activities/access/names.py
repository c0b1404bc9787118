"""Keeps members' names and groups' titles as Telegram last gave them, so that no page has to show an id."""

from activities.desk import Desk
from activities.update_context import MessageContext
from infra.db import workspaces


def _titles_seen(_: Desk) -> dict[int, str]:
    return {}


async def keep_names(said: MessageContext) -> bool:
    """Stores the sender's name and the group's title if they have changed.

    It makes a query only for a changed name, and for a title that is new to this process.
    """
    if said.member is None:
        return False
    if (said.member.name, said.member.username) != (said.sender.name, said.sender.username):
        await workspaces.rename(said.tx, said.sender)
    chat_id, title, seen = said.address.chat_id, said.message.chat_title, said.desk.shared(_titles_seen)
    if title and seen.get(chat_id) != title and (group := await workspaces.group(said.tx, chat_id)):
        if group.title == title:
            seen[chat_id] = title  # only once it is read back, since this update may yet be undone
        group.title = title
    return False
