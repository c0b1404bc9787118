"""OpenCode's chat commands, and where each overrides the assistant's command of the same name."""

from collections.abc import Awaitable, Callable
from functools import partial

from activities.feature import Command
from activities.opencode import cards, messages, overview
from activities.opencode.authorization import choose_host, is_entitled, require_entitled
from activities.opencode.buttons import RECONNECT, detail_of, tapped_row
from activities.opencode.host import announce_change
from activities.opencode.host_commands import ATTACHING, send_host_command
from activities.opencode.menus import items_of
from activities.opencode.mode import Mode
from activities.update_context import CallbackContext, MessageContext, UpdateContext
from infra.db import opencode
from infra.opencode.folders import project_name, unquoted
from models.failures import Problem
from models.opencode.slash import COMPACT
from models.opencode.tables import Binding, HostCommand, HostCommandKind, HostReport
from models.text.markdown import literal

InSession = Callable[[MessageContext, Binding], Awaitable[object]]
_USAGE = {
    HostCommandKind.CONNECT: "Say which session: /connect NAME. /sessions lists them.",
    HostCommandKind.LINK: "Give the path of a project folder: /link ~/code/my-project",
    HostCommandKind.RENAME: "Give the session's new name: /rename Fix the login page",
}
_NEED_AN_IDLE_SESSION = (HostCommandKind.UNDO, HostCommandKind.REDO, HostCommandKind.FORK)


async def _is_on(said: MessageContext) -> bool:
    return said.member is not None and said.desk.shared(Mode).enabled


async def _binding(said: MessageContext) -> Binding | None:
    return await messages.bound_here(said) if await _is_on(said) else None


async def _is_bound(said: MessageContext) -> bool:
    return await _binding(said) is not None


async def _is_bound_topic(said: MessageContext) -> bool:
    return bool(said.address.topic_id) and await _is_bound(said)


async def _asks_for_skills(said: MessageContext) -> bool:
    return not said.argument and await _is_bound_topic(said)


def _unless_the_assistants(
    name: str, meant: Callable[[MessageContext], bool]
) -> Callable[[MessageContext], Awaitable[bool]]:
    """A test for whether a command goes to OpenCode and not to the assistant's of the same name.

    Where both have it, OpenCode's needs a bound topic, or an argument for which `meant` is true.
    """

    async def applies(said: MessageContext) -> bool:
        if not any(each.name == name and not each.applies for each in said.desk.catalog.commands):
            return said.desk.shared(Mode).enabled
        if not await _is_on(said):
            return False
        wanted = meant(said) or not (said.desk.shared(Mode).has_assistant or name == "link")
        return await _is_bound_topic(said) or (wanted and await is_entitled(said.desk, said.tx, said.actor))

    return applies


def _names_a_project(said: MessageContext) -> bool:
    return bool(said.argument) and said.message.in_forum and not said.address.topic_id


def _names_a_path(said: MessageContext) -> bool:
    return unquoted(said.argument).startswith(("/", "~", "."))


def _in_session(handle: InSession) -> Callable[[MessageContext], Awaitable[object]]:
    async def checked(said: MessageContext) -> None:
        binding = await _binding(said)
        await require_entitled(said, binding.host if binding else None)
        if binding is None:
            raise Problem(
                "This topic has no OpenCode session. /link PATH gives it one, and /new NAME makes a topic."
            )
        await handle(said, binding)

    return checked


async def _on_own_machine(kind: HostCommandKind, said: MessageContext) -> None:
    is_about_topic = kind is HostCommandKind.LINK or (
        kind is HostCommandKind.SESSIONS and said.address.topic_id
    )
    binding = await _binding(said) if is_about_topic else None
    await require_entitled(said, binding.host if binding else None)
    if kind is HostCommandKind.NEW:
        project_name(said.argument)
    elif kind in _USAGE and not unquoted(said.argument):
        raise Problem(_USAGE[kind])
    if binding and kind is HostCommandKind.LINK:
        await _require_idle(said, binding)
    stays_on_its_host = kind is HostCommandKind.SESSIONS
    host = (
        binding.host
        if binding and stays_on_its_host
        else await choose_host(said.desk, said.tx, said.sender.id)
    )
    await send_host_command(said, kind, host, said.argument)


async def _on_its_machine(kind: HostCommandKind, said: MessageContext, binding: Binding) -> None:
    if kind in _USAGE and not unquoted(said.argument):
        raise Problem(_USAGE[kind])
    if kind in _NEED_AN_IDLE_SESSION:
        await _require_idle(said, binding)
    await send_host_command(said, kind, binding.host, said.argument)


async def _list_or_run(said: MessageContext, binding: Binding) -> None:
    if said.argument:
        await messages.pass_on(said, binding)
    else:
        await send_host_command(said, HostCommandKind.COMMANDS, binding.host)


async def _require_idle(exchange: UpdateContext, binding: Binding) -> None:
    if await opencode.open_turns(exchange.tx, binding.id):
        raise Problem("A turn is under way here. Wait for it, or /cancel it first.")


async def _stream(said: MessageContext, binding: Binding) -> None:
    choices = {"": not binding.streaming, "on": True, "off": False}
    if (wanted := unquoted(said.argument).lower()) not in choices:
        raise Problem("Use /stream, /stream on or /stream off.")
    binding.streaming = choices[wanted]
    await said.reply(f"Live text is {'on' if binding.streaming else 'off'}.")


async def _new_session(said: MessageContext, binding: Binding) -> None:
    await _require_idle(said, binding)
    await cards.leave_session(said.desk, said.tx, binding, "This topic has another session now.")
    binding.session_id = None
    await announce_change(said.tx, binding.host)
    await said.reply("Your next message begins a new session in the same folder. /sessions has the old one.")


async def _disconnect(said: MessageContext, binding: Binding) -> None:
    report = await said.tx.get(HostReport, binding.host)
    if report and report.is_online:
        await _require_idle(said, binding)
    await cards.unbind(said.desk, said.tx, binding)
    text = "Disconnected. The topic, the folder and the session are all kept."
    await messages.offer_to_reconnect(said, await opencode.last_detached_at(said.tx, said.actor), text)


async def _help(said: MessageContext) -> None:
    groups = [("In this topic", IN_A_TOPIC), ("In General", IN_GENERAL)]
    blocks = ["Each topic is one OpenCode session. Whatever you write in it goes to OpenCode."]
    for title, commands in groups if said.address.topic_id else [groups[1], ("In a topic", IN_A_TOPIC)]:
        lines = [literal(f"/{each.name} – {each.summary}") for each in commands if each.summary]
        blocks.append("\n".join([f"**{title}**", *lines]))
    await said.reply("\n\n".join(blocks))


async def _speaks_for_the_bot(said: MessageContext) -> bool:
    if said.argument or not await _is_on(said):
        return False
    is_all_there_is = not said.address.is_private and not said.desk.shared(Mode).has_assistant
    return is_all_there_is or await _is_bound_topic(said)


async def restart(tapped: CallbackContext) -> str:
    binding = await tapped_row(tapped, Binding)
    await require_entitled(tapped, binding.host)
    if any(
        errand.kind is HostCommandKind.RESTART
        for errand in await opencode.open_host_commands(tapped.tx, tapped.address)
    ):
        return "That is already under way."
    await send_host_command(tapped, HostCommandKind.RESTART, binding.host, detail_of(tapped))
    return "Reconnecting." if detail_of(tapped) == RECONNECT else "Checking on OpenCode."


async def choose(tapped: CallbackContext) -> str:
    errand = await tapped_row(tapped, HostCommand)
    await require_entitled(tapped, errand.host)
    items = {str(index): item for index, item in enumerate(items_of(errand))}
    if (item := items.get(detail_of(tapped))) is None:
        raise Problem("This button no longer works.")
    if (binding := await opencode.lock_binding_at(tapped.tx, tapped.actor)) and item.kind in ATTACHING:
        await require_entitled(tapped, binding.host)
    await send_host_command(tapped, item.kind, errand.host, item.argument)
    return ""


def _general(
    kind: HostCommandKind, summary: str, meant: Callable[[MessageContext], bool] = _names_a_project
) -> Command:
    return Command(kind, summary, partial(_on_own_machine, kind), applies=_unless_the_assistants(kind, meant))


def _topical(name: str, summary: str, handle: InSession) -> Command:
    async def applies(said: MessageContext) -> bool:
        return await _is_bound(said) or await _unless_the_assistants(name, lambda _: False)(said)

    return Command(name, summary, _in_session(handle), applies=applies)


def _on_host(kind: HostCommandKind, summary: str) -> Command:
    return _topical(kind, summary, partial(_on_its_machine, kind))


IN_GENERAL = [
    _general(HostCommandKind.NEW, "NAME: a project folder with a topic of its own"),
    _general(HostCommandKind.SESSIONS, "List OpenCode sessions, and pick one"),
    _general(HostCommandKind.PROJECTS, "List projects, and pick one"),
    _general(HostCommandKind.CONNECT, "NAME: attach a session to a topic"),
    _general(
        HostCommandKind.CLEAR,
        "Forget topics and sessions that are gone",
        lambda said: said.message.in_forum and not said.address.topic_id,
    ),
]
IN_A_TOPIC = [
    _topical("session", "This topic's session, and what Always allows", overview.describe_session),
    _general(HostCommandKind.LINK, "PATH: point this topic at a project folder", _names_a_path),
    _topical("stream", "Live text on or off", _stream),
    _on_host(HostCommandKind.MODEL, "Choose the session's model"),
    _on_host(HostCommandKind.AGENT, "Choose the session's agent"),
    _topical("commands", "OpenCode's own commands and skills", _list_or_run),
    _topical(COMPACT, "Replace the conversation so far with a summary", messages.pass_on),
    _on_host(HostCommandKind.DIFF, "What has changed since the last commit"),
    _on_host(HostCommandKind.FILE, "PATH: send a file of the project"),
    _on_host(HostCommandKind.UNDO, "Take back the last turn, with its file changes"),
    _on_host(HostCommandKind.REDO, "Bring back what was undone"),
    _on_host(HostCommandKind.RENAME, "NAME: rename the session and its topic"),
    _on_host(HostCommandKind.FORK, "Copy the session into a new topic"),
    _on_host(HostCommandKind.WORKTREE, "List the project's git worktrees, and pick one"),
    Command("cancel", "Stop the turn and keep the session", _in_session(messages.cancel), applies=_is_bound),
    _topical("newsession", "Begin a new session in the same folder", _new_session),
    _topical("disconnect", "Detach this topic from its session", _disconnect),
]
COMMANDS = [
    *IN_GENERAL,
    *IN_A_TOPIC,
    Command("topics", "", partial(_on_own_machine, HostCommandKind.SESSIONS), applies=_speaks_for_the_bot),
    Command("review", "", _in_session(messages.pass_on), applies=_is_bound),
    Command("skills", "", _in_session(_list_or_run), applies=_asks_for_skills),
    Command("status", "", _in_session(overview.describe_session), applies=_is_bound_topic),
    *(Command(name, "", _help, applies=_speaks_for_the_bot) for name in ("help", "start")),
]
