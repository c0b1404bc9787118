"""Messages, Cancel and Retry in an OpenCode topic. Each commits with its update."""

from datetime import timedelta

from activities.desk import Desk
from activities.opencode import cards, outcome
from activities.opencode.authorization import choose_host, is_entitled, require_entitled
from activities.opencode.buttons import tapped_row
from activities.opencode.host_commands import ATTACHING, NOT_SENT
from activities.opencode.inputs import command_in, inputs_from, text_of
from activities.opencode.menus import PROJECTS, reply_with_menu, resume_item
from activities.opencode.mode import Mode
from activities.update_context import CallbackContext, MessageContext
from infra.db import deliveries, opencode
from infra.db.database import Tx
from models.access import Actor
from models.chat.pieces import GATHER_WINDOW, may_continue
from models.delivery.tables import DeliveryState
from models.failures import Problem
from models.jobs import JobKind
from models.opencode.tables import Binding, DetachedSession, HostReport, Turn, TurnInput, TurnState
from models.rows import columns_of, now
from models.telegram.types import DOWNLOAD_LIMIT, AttachmentKind, Incoming
from models.text.markdown import code, literal

_HELD_LIMIT = 200
_GENERAL = "general"


async def listen(said: MessageContext) -> bool:
    if not said.desk.shared(Mode).enabled:
        return False
    binding = await bound_here(said)
    if said.message.edited_at:
        return binding is not None  # `inputs.apply_edit` has dealt with it
    if binding is None and await _is_disconnected(said):
        return True
    if (binding := binding or await _bind_if_welcome(said)) is None:
        return False
    try:
        await require_entitled(said, binding.host)
    except Problem as problem:
        # Once for each person, unless they ask: others may talk among themselves in the topic.
        key = said.key if said.addressed else f"opencode:{binding.id}:refused:{said.sender.id}"
        await said.desk.outbox.post(said.tx, key, said.actor, literal(str(problem)), reply_to=said.reply_to)
        return True
    if not await cards.take_as_answer(said, binding):
        await pass_on(said, binding)
    return True


async def pass_on(said: MessageContext, binding: Binding) -> None:
    """Queues the message for OpenCode, or says why not."""
    binding.user_id, binding.used_at = said.sender.id, now()
    message = said.message
    if refusal := _refusal(message):
        await said.reply(refusal)
    elif await _missed_a_warning(said, binding):
        await said.reply(NOT_SENT.notice)
    elif text_of(message, said.words) or message.attachment or message.forwarded or message.replied_to:
        await _add(said, binding)
    else:
        await said.reply("Write what you want done, and I pass it to OpenCode. /help lists the commands.")


async def offer_to_reconnect(said: MessageContext, detached: DetachedSession | None, text: str) -> None:
    if detached is None:
        await said.reply(text)
    else:
        reconnect = resume_item("Reconnect", detached.session_id, detached.folder)
        await reply_with_menu(said, detached.host, text, reconnect, PROJECTS)


async def _is_disconnected(said: MessageContext) -> bool:
    """Whether the topic was disconnected from its session. If so, offers to reconnect it.

    Otherwise the message would start a new session in an empty folder.
    """
    if not _gets_a_session_unasked(said) or await _is_being_attached(said):
        return False
    detached = await opencode.last_detached_at(said.tx, said.actor)
    if detached is None or not await is_entitled(said.desk, said.tx, said.actor):
        return False
    text = (
        f"That was not sent, because this topic is disconnected from its session in {code(detached.folder)}."
    )
    await offer_to_reconnect(said, detached, text)
    return True


def _gets_a_session_unasked(said: MessageContext) -> bool:
    mode = said.desk.shared(Mode)
    takes_general = mode.settings.handle_general_topic and not said.address.is_private
    return mode.takes_new_topics and (said.address.topic_id != 0 or takes_general)


async def _is_being_attached(said: MessageContext) -> bool:
    """Whether a /link or /connect is pending here. A message sent after it is for the new session."""
    pending = await opencode.open_host_commands(said.tx, said.address) if said.address.topic_id else []
    return any(command.kind in ATTACHING for command in pending)


async def bound_here(said: MessageContext) -> Binding | None:
    """The topic's binding, locked. An automatic one of General is ignored if the settings now forbid it."""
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
    welcome = _gets_a_session_unasked(said) or await _is_being_attached(said)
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
    command = command_in(message, said.words)
    if held and command is None and await _may_join(said, held[-1]):
        turn = held[-1]
    else:
        turn = Turn(**columns_of(said.actor), binding_id=binding.id, reply_to=said.reply_to, command=command)
        await tx.insert(turn)
        await said.desk.jobs.start(tx, JobKind.OPENCODE_TURN, turn.id, turn.workspace_id)
    turn.due_at = due_at
    for each in await inputs_from(said, turn):
        await tx.insert(each)


async def _may_join(said: MessageContext, turn: Turn) -> bool:
    """Whether the message may be added to the waiting turn. A command takes only its own pieces."""
    if await _has_command_behind(said.tx, turn):
        return False
    if turn.command is None:
        return True
    was_cut = (await opencode.inputs_of(said.tx, turn.id))[-1].is_cut
    return turn.due_at > now() and (was_cut or may_continue(said.message))


async def _has_command_behind(tx: Tx, turn: Turn) -> bool:
    """Whether a host command was queued after the turn. A message must not overtake it by joining."""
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
    """Cancels a turn. Returns a reply only if the turn's own closing message will be slow to come."""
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
    """The topic's last started turn, if it was lost and its answer can still be read from OpenCode."""
    turn = await opencode.last_started_turn(tx, binding.id)
    return turn if turn and turn.state is TurnState.LOST and binding.still_has_session_of(turn) else None


async def repeat(desk: Desk, tx: Tx, turn: Turn, actor: Actor) -> None:
    """Retries a turn. A failed one is sent again; a lost one is only followed, as OpenCode has its prompt."""
    again = Turn(**columns_of(actor), binding_id=turn.binding_id, reply_to=turn.reply_to, retry_of=turn.id)
    again.command = turn.command
    if turn.state is TurnState.LOST:
        again.state, again.sent, again.from_terminal = TurnState.RUNNING, True, turn.from_terminal
        again.message_id, again.started_at, again.agent = turn.message_id, turn.started_at, turn.agent
    if await tx.insert_new(again):
        for each in await opencode.inputs_of(tx, turn.id):
            copied = each.model_dump(include={"telegram_id", "quoted", "text", "is_cut"})
            await tx.insert(
                TurnInput(**columns_of(actor), **copied, turn_id=again.id, attachment=each.attachment)
            )
        await desk.jobs.start(tx, JobKind.OPENCODE_TURN, again.id, again.workspace_id)


async def _lock_tapped(tapped: CallbackContext) -> tuple[Binding, Turn]:
    found = await opencode.lock_turn(tapped.tx, (await tapped_row(tapped, Turn)).id)
    if found is None:
        raise Problem("This topic has been disconnected.")
    await require_entitled(tapped, found[0].host)
    return found
