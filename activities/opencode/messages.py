"""Messages, Cancel and Retry in an OpenCode topic. Each commits with its update."""

from datetime import timedelta

from activities.desk import Desk
from activities.opencode import cards, outcome
from activities.opencode.authorization import choose_host, is_entitled, require_entitled
from activities.opencode.buttons import tapped_row
from activities.opencode.host_commands import NOT_SENT
from activities.opencode.mode import Mode
from activities.update_context import CallbackContext, MessageContext
from infra.db import deliveries, opencode
from infra.db.database import Tx
from models.access import Actor
from models.chat.pieces import GATHER_WINDOW, length_of, may_continue
from models.delivery.tables import DeliveryState
from models.failures import Problem
from models.jobs import JobKind
from models.opencode.tables import Binding, HostCommandKind, HostReport, Turn, TurnInput, TurnState
from models.rows import columns_of, now
from models.telegram.types import DOWNLOAD_LIMIT, AttachmentKind, Incoming
from models.text.markdown import literal

_FULL_MESSAGE = 4095
_HELD_LIMIT = 200
_GENERAL = "general"


async def listen(said: MessageContext) -> bool:
    if not said.desk.shared(Mode).enabled:
        return False
    binding = await bound_here(said) or await _bind_if_welcome(said)
    if binding is None:
        return False
    try:
        await require_entitled(said, binding.host)
    except Problem as problem:
        # Once for each person, unless they ask: others may talk among themselves in the topic.
        key = said.key if said.addressed else f"opencode:{binding.id}:refused:{said.sender.id}"
        await said.desk.outbox.post(said.tx, key, said.actor, literal(str(problem)), reply_to=said.reply_to)
        return True
    binding.user_id, binding.used_at = said.sender.id, now()
    if refusal := _refusal(said.message):
        await said.reply(refusal)
    elif await _missed_a_warning(said, binding):
        await said.reply(NOT_SENT.notice)
    elif (said.argument or said.message.attachment) and not await cards.take_as_answer(said, binding):
        await _add(said, binding)
    return True


async def bound_here(said: MessageContext) -> Binding | None:
    """General that got its session by itself is let go when the settings no longer give it one."""
    mode = said.desk.shared(Mode)
    binding = await opencode.lock_binding_at(said.tx, said.actor)
    takes_general = mode.takes_new_topics and mode.settings.handle_general_topic
    return (
        None
        if binding and not binding.topic_id and binding.name == _GENERAL and not takes_general
        else binding
    )


async def _bind_if_welcome(said: MessageContext) -> Binding | None:
    mode, address = said.desk.shared(Mode), said.address
    takes_general = mode.settings.handle_general_topic and not address.is_private
    welcome = mode.takes_new_topics and (address.topic_id != 0 or takes_general)
    if not welcome and address.topic_id:
        # A message right behind /link or /connect is for the session that it will attach.
        pending = await opencode.open_host_commands(said.tx, address)
        welcome = any(errand.kind in (HostCommandKind.LINK, HostCommandKind.CONNECT) for errand in pending)
    if not welcome or not await is_entitled(said.desk, said.tx, said.actor):
        return None
    try:
        host = await choose_host(said.desk, said.tx, said.sender.id)
    except Problem:
        host = mode.host  # whose refusal, or silence, the person is then told about
    name = (said.message.topic_name or f"topic-{address.topic_id}") if address.topic_id else _GENERAL
    await said.tx.insert_new(Binding(**columns_of(said.actor), name=name, host=host))
    return await opencode.lock_binding_at(said.tx, said.actor)


async def _missed_a_warning(said: MessageContext, binding: Binding) -> bool:
    """Whether this was written before its sender could see that the command before it had failed."""
    if binding.warning_key is None:
        return False
    warning = await deliveries.by_key(said.tx, binding.warning_key)
    shown_as = await deliveries.last_message_id(said.tx, binding.warning_key)
    if (warning and warning.state is DeliveryState.PENDING) or said.message.message_id < (shown_as or 0):
        return True
    binding.warning_key = None
    return False


def _refusal(message: Incoming) -> str | None:
    if (attachment := message.attachment) is None:
        return None
    if attachment.kind in (AttachmentKind.STICKER, AttachmentKind.OTHER):
        return "OpenCode takes text, photos, files and voice, but not that."
    if (attachment.size or 0) > DOWNLOAD_LIMIT:
        return (
            f"Telegram lets a bot download {DOWNLOAD_LIMIT // 2**20} MB at most, so that file was not sent."
        )
    return None


async def _add(said: MessageContext, binding: Binding) -> None:
    tx, message = said.tx, said.message
    window = timedelta(milliseconds=said.desk.shared(Mode).settings.opencode_burst_window_ms)
    due_at = now() + max(window, GATHER_WINDOW if may_continue(message) else timedelta())
    open_turns = await opencode.open_turns(tx, binding.id)
    held = [each for each in open_turns if each.started_at is None and each.retry_of is None]
    if held and await opencode.count_held(tx, binding.id) >= _HELD_LIMIT:
        await said.reply(f"{_HELD_LIMIT} messages are already waiting, so this one was not added.")
        return
    if held and not await _has_command_behind(tx, held[-1]):
        turn = held[-1]
    else:
        turn = await tx.insert(
            Turn(**columns_of(said.actor), binding_id=binding.id, due_at=due_at, reply_to=said.reply_to)
        )
        await said.desk.jobs.start(tx, JobKind.OPENCODE_TURN, turn.id, turn.workspace_id)
    turn.due_at = due_at
    quoted = message.replied_to and message.replied_to.quote
    # A piece of a paste keeps the space at its ends.
    words = message.text if may_continue(message) or not said.addressed else said.argument
    text = "> " + quoted.replace("\n", "\n> ") + f"\n{words}" if quoted else words
    tx.add(
        TurnInput(
            **columns_of(said.actor),
            turn_id=turn.id,
            text=text,
            is_cut=length_of(message) >= _FULL_MESSAGE,
            attachment=message.attachment,
        )
    )


async def _has_command_behind(tx: Tx, turn: Turn) -> bool:
    """A message that joined the turn would then overtake a command that it may depend on."""
    return any(
        errand.created_at > turn.created_at for errand in await opencode.open_host_commands(tx, turn.address)
    )


async def cancel(said: MessageContext, binding: Binding) -> None:
    open_turns = await opencode.open_turns(said.tx, binding.id)
    if not open_turns:
        raise Problem("Nothing is running here.")
    turn = next((each for each in open_turns if each.started_at), open_turns[0])
    if delay := await cancel_turn(said.desk, said.tx, binding, turn):
        await said.reply(delay)


async def cancel_tapped(tapped: CallbackContext) -> str:
    binding, turn = await _lock_tapped(tapped)
    if turn.ended_at:
        return "That turn has already ended, so there is nothing to cancel."
    return await cancel_turn(tapped.desk, tapped.tx, binding, turn) or "Cancelling."


async def cancel_turn(desk: Desk, tx: Tx, binding: Binding, turn: Turn) -> str | None:
    """The turn's ending is the confirmation. Returns what to say if that will be slow to come."""
    await tx.notify(turn.id)
    if turn.started_at is None:
        await outcome.drop_turn(desk, tx, binding, turn, outcome.CANCELLED)
        return None
    was_cancelling, turn.cancelling = turn.cancelling, True
    if (report := await tx.get(HostReport, binding.host)) and not report.is_online:
        return "That machine is offline. The turn will be cancelled when it is back."
    return "It is already being cancelled." if was_cancelling else None


async def retry(tapped: CallbackContext) -> str:
    binding, turn = await _lock_tapped(tapped)
    latest = await opencode.last_turn(tapped.tx, binding.id)
    is_latest = latest is not None and latest.id == turn.id and binding.still_has_session_of(turn)
    if turn.state not in (TurnState.FAILED, TurnState.LOST) or not is_latest:
        return "The conversation has moved on since then. Send the message again if you still want it."
    await repeat(tapped.desk, tapped.tx, turn, tapped.actor)
    return "Reconnecting." if turn.state is TurnState.LOST else "Trying again."


async def lost_turn(tx: Tx, binding: Binding) -> Turn | None:
    """The one whose answer can still be read back."""
    turn = await opencode.last_started_turn(tx, binding.id)
    return turn if turn and turn.state is TurnState.LOST and binding.still_has_session_of(turn) else None


async def repeat(desk: Desk, tx: Tx, turn: Turn, actor: Actor) -> None:
    """A failed turn is sent again. A lost one is only followed again, since OpenCode has its prompt."""
    again = Turn(**columns_of(actor), binding_id=turn.binding_id, reply_to=turn.reply_to, retry_of=turn.id)
    if turn.state is TurnState.LOST:
        again.state, again.sent, again.from_terminal = TurnState.RUNNING, True, turn.from_terminal
        again.message_id, again.started_at = turn.message_id, turn.started_at
    if await tx.insert_new(again):
        for each in await opencode.inputs_of(tx, turn.id):
            await tx.insert(
                TurnInput(
                    **columns_of(actor),
                    turn_id=again.id,
                    text=each.text,
                    is_cut=each.is_cut,
                    attachment=each.attachment,
                )
            )
        await desk.jobs.start(tx, JobKind.OPENCODE_TURN, again.id, again.workspace_id)


async def _lock_tapped(tapped: CallbackContext) -> tuple[Binding, Turn]:
    found = await opencode.lock_turn(tapped.tx, (await tapped_row(tapped, Turn)).id)
    if found is None:
        raise Problem("This topic has been disconnected.")
    await require_entitled(tapped, found[0].host)
    return found
