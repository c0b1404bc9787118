"""What a Telegram message adds to a prompt, and what an edit of that message changes."""

from activities.chat.questions import context_of
from activities.opencode.mode import Mode
from activities.update_context import ChatEventContext, MessageContext
from infra.db import opencode
from models.chat.pieces import length_of
from models.opencode.slash import command_name, without_address
from models.opencode.tables import Turn, TurnInput, TurnState
from models.rows import columns_of
from models.telegram.types import DOWNLOAD_LIMIT, Attachment, AttachmentKind, Edited, Incoming

_FULL_MESSAGE = 4095
_UNREADABLE = (AttachmentKind.STICKER, AttachmentKind.OTHER)
_TOO_LATE = "That edit came too late: the earlier text went to OpenCode."


def text_of(message: Incoming, words: str) -> str:
    """The sender's own words. `words` is the router's reading, which drops a command's name."""
    if message.forwarded:
        return ""
    if call := without_address(message.formatted):
        return call
    # A piece of a paste keeps the space at its ends.
    return message.formatted if words == message.formatted.strip() else words


def command_in(message: Incoming, words: str) -> str | None:
    return command_name(text_of(message, words))


async def inputs_from(said: MessageContext, turn: Turn) -> list[TurnInput]:
    """The message, and then the file of the message that it replies to."""
    message, replied_to = said.message, said.message.replied_to
    shared = {**columns_of(said.actor), "turn_id": turn.id}
    inputs = [
        TurnInput(
            **shared,
            telegram_id=message.message_id,
            quoted=await context_of(said),
            text=text_of(message, said.words),
            is_cut=length_of(message) >= _FULL_MESSAGE,
            attachment=message.attachment,
        )
    ]
    file = replied_to.attachment if replied_to else None
    if file and file.kind not in _UNREADABLE and (file.size or 0) <= DOWNLOAD_LIMIT:
        inputs.append(TurnInput(**shared, text="", attachment=file))
    return inputs


async def apply_edit(observed: ChatEventContext) -> None:
    """The stored message always follows the edit, so that Retry sends what the chat shows."""
    if not isinstance(observed.event, Edited) or not observed.desk.shared(Mode).enabled:
        return
    tx, message = observed.tx, observed.event.message
    stored = await opencode.input_of_message(tx, message.address.chat_id, message.message_id)
    if stored is None or not (found := await opencode.lock_turn(tx, stored.turn_id)):
        return
    turn, text = found[1], text_of(message, observed.words)
    if text == stored.text and _is_same_file(message.attachment, stored.attachment):
        return  # Telegram also reports changes of metadata as edits
    stored.text, stored.attachment = text, message.attachment
    is_alone = all(
        each.telegram_id in (None, stored.telegram_id) for each in await opencode.inputs_of(tx, turn.id)
    )
    if is_alone and turn.state is not TurnState.RUNNING:
        turn.command = command_name(text)
    if turn.started_at and (turn.sent or not turn.ended_at):
        remedy = " /cancel stops the turn." if turn.state is TurnState.RUNNING else ""
        await observed.desk.outbox.post(
            tx, observed.key, stored.actor, _TOO_LATE + remedy, reply_to=message.message_id
        )


def _is_same_file(one: Attachment | None, other: Attachment | None) -> bool:
    """Whether two attachments are the same, ignoring the file id, which can differ in each update."""
    described = [file and file.model_dump(exclude={"file_id"}) for file in (one, other)]
    return described[0] == described[1]
