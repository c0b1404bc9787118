"""Capture: stores a group's other messages while an admin has it turned on, and tells the group so."""

from activities.access.audit import audit
from activities.desk import Desk
from activities.intake.routing import Router
from activities.update_context import MessageContext
from infra.db import history, workspaces
from infra.db.database import Tx
from models.chat.threads import Capture, Message, Speaker
from models.failures import Problem
from models.rows import columns_of
from models.telegram.types import Address
from models.text.short_codes import split_word
from models.workspaces.tables import Group

_STANDING = {
    True: "Capture is on: I keep what members write in this group, for search and recaps. "
    "Each topic's messages stay in that topic. An admin can stop it with `/capture off`.",
    False: "Capture is off: I keep only messages that are for me. Those kept before stay until they expire.",
}
_UNSEEN = (
    "Telegram's privacy mode hides other messages from me. Make me an admin of the group, "
    "or turn it off with /setprivacy at @BotFather and add me again."
)


async def command(said: MessageContext) -> None:
    group = await workspaces.group(said.tx, said.address.chat_id)
    if group is None:
        raise Problem("Capture is for groups. Send /capture on or /capture off in one.")
    choice, rest = split_word(said.argument)
    if not choice:
        await said.reply(_STANDING[await history.capture_of(said.tx, group.chat_id) is not None])
        return
    if choice not in {"on", "off"} or rest:
        raise Problem("Use /capture on or /capture off.")
    if not said.by_admin:
        raise Problem("Only an admin of the workspace can change that.")
    on = choice == "on"
    if await switch(said.tx, group, on):
        audit(said.tx, said.actor, "capture.changed", group, on=on)
        if said.address.topic_id:
            await announce(said.desk, said.tx, f"{said.key}:capture", group, on)
    hidden = on and not said.desk.shared(Router).bot.reads_all_messages
    await said.reply(f"{_STANDING[on]}\n\n{_UNSEEN}" if hidden else _STANDING[on])


async def switch(tx: Tx, group: Group, on: bool) -> bool:
    """Turns capture on or off for a group, and returns whether that changed anything."""
    if on:
        return await tx.insert_new(Capture(workspace_id=group.workspace_id, group_id=group.id)) is not None
    if capture := await history.capture_of(tx, group.chat_id):
        await tx.delete(capture)
    return capture is not None


async def announce(desk: Desk, tx: Tx, key: str, group: Group, on: bool) -> None:
    """Tells the group that capture is on or off, in the General topic, which everyone sees."""
    await desk.outbox.post(tx, key, Address(chat_id=group.chat_id), _STANDING[on])


async def keep_if_wanted(said: MessageContext) -> None:
    if _captured_text(said) and await history.capture_of(said.tx, said.address.chat_id):
        await keep(said)


async def keep(said: MessageContext, quoted: str = "") -> Message:
    """Stores a message that belongs to no thread. It is kept as typed, so that edits can be compared."""
    message = Message(
        **columns_of(said.actor),
        speaker=Speaker.PERSON,
        author=said.sender.name,
        text=_captured_text(said),
        context=quoted,
        telegram_id=said.message.message_id,
    )
    return await said.tx.insert(message)


def _captured_text(said: MessageContext) -> str:
    """The text to store. A forward is prefixed with its original author and date."""
    origin = said.message.origin
    return f"{origin.heading}: {said.words}" if origin and said.words else said.words
