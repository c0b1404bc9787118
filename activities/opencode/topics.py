"""The host commands that bind a topic to a session: /new, /link, /connect, registration and Restart."""

from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from activities.opencode import cards
from activities.opencode.authorization import check_may_act
from activities.opencode.host import Host
from activities.opencode.host_commands import HostCommandResult
from activities.opencode.sessions import find_session, topic_is_gone
from infra.db import opencode
from infra.db.database import Tx
from infra.opencode.folders import project_name, unquoted
from models.effects import Effect, EffectKind, Intent, Succeeded, Unknown
from models.failures import Problem, Refused
from models.opencode.tables import Binding, CreatedTopic, HostCommand, SessionOrigin
from models.opencode.texts import topic_link
from models.rows import columns_of, now
from models.telegram.types import Address, TelegramCause
from models.text.markdown import code
from models.text.shorten import cut_line

_TOPIC_REFUSALS: dict[str, str] = {
    TelegramCause.NO_RIGHTS: "I may not create topics here. Make me an administrator with Manage topics.",
    TelegramCause.FLOOD: "Telegram is limiting me. Try again in a minute.",
    TelegramCause.UNREACHABLE: "I could not reach Telegram to create the topic. Try again.",
}
_server_of = attrgetter("origin", "folder", "port", "session_id")


@dataclass(frozen=True)
class Target:
    name: str
    folder: str
    session_id: str
    origin: SessionOrigin = SessionOrigin.MANAGED
    port: int | None = None
    streaming: bool | None = None


async def new(host: Host, errand: HostCommand) -> HostCommandResult:
    folder = host.folders.for_project(project_name(errand.argument))
    for binding in await _bindings(host, errand):
        if binding.folder == str(folder) and not await topic_is_gone(host.desk, binding):
            return HostCommandResult(
                f"That project already has a topic: {topic_link(binding.name, binding.address)}"
            )
    name = cut_line(unquoted(errand.argument).rstrip("/"))
    async with host.pool.use(folder) as instance:
        target = Target(name, str(folder), (await instance.client.create_session(name)).id)
        return _attach(host, errand, target, await _make_topic(host, errand, name))


async def link_folder(host: Host, errand: HostCommand) -> HostCommandResult:
    folder = host.folders.for_link(errand.argument)
    async with host.pool.use(folder) as instance:
        session = await instance.client.create_session(folder.name)
    return _attach(host, errand, Target(folder.name, str(folder), session.id), errand.address)


async def connect(host: Host, errand: HostCommand) -> HostCommandResult:
    wanted = unquoted(errand.argument)
    for binding in await _bindings(host, errand):
        if wanted.casefold() == binding.name.casefold() and not await topic_is_gone(host.desk, binding):
            return HostCommandResult(
                f"That session already has a topic: {topic_link(binding.name, binding.address)}"
            )
    session, port = await find_session(host, wanted)
    if taken := await _holder(host, errand, session.id):
        return HostCommandResult(f"That session already has a topic: {topic_link(taken.name, taken.address)}")
    name = Path(session.folder).name
    target = Target(
        name, session.folder, session.id, SessionOrigin.DISCOVERED if port else SessionOrigin.MANAGED, port
    )
    async with host.desk.db.transaction() as tx:
        here = await opencode.lock_binding_at(tx, errand.actor)
    is_free = errand.topic_id and (here is None or here.folder is None)
    return _attach(host, errand, target, errand.address if is_free else await _make_topic(host, errand, name))


async def register(host: Host, errand: HostCommand) -> HostCommandResult:
    if (wanted := errand.registration) is None:
        raise LookupError("a registration errand without a registration")
    client = host.external(wanted.port, wanted.folder)
    if not await client.is_healthy():
        raise Problem(
            f"No OpenCode server answers on 127.0.0.1:{wanted.port}, or it needs OPENCODE_SERVER_PASSWORD."
        )
    try:
        await client.session(wanted.session_id)
    except Refused:
        raise Problem("That OpenCode server has no session with this sessionId.") from None
    target = Target(
        wanted.name, wanted.folder, wanted.session_id, SessionOrigin.REGISTERED, wanted.port, wanted.streaming
    )
    known = await _holder(host, errand, wanted.session_id)
    for binding in await _bindings(host, errand):
        is_same = binding.origin is SessionOrigin.REGISTERED and binding.folder == wanted.folder
        if not known and is_same and not await topic_is_gone(host.desk, binding):
            known = binding
    if known and _server_of(known) == _server_of(target):
        return HostCommandResult()
    attached = _attach(
        host, errand, target, known.address if known else await _make_topic(host, errand, wanted.name)
    )
    return HostCommandResult(change=attached.change)


async def restart(host: Host, errand: HostCommand, binding: Binding) -> HostCommandResult:
    """A server that RepoDesk did not start is never stopped: if it is gone, one of ours takes its session."""
    if binding.port:
        if await host.relocate(binding):
            return HostCommandResult("Connected to OpenCode again.")
        if errand.argument:
            raise Problem("No OpenCode server answers in that folder. Start one there, or tap Restart.")
        binding.folder, binding.port = str(host.folders.checked(Path(binding.folder or ""))), None
    elif binding.folder and (instance := host.pool.find(Path(binding.folder))):
        if instance.users:
            raise Problem("OpenCode is running and at work, so I left it alone. /cancel stops the turn.")
        await host.pool.stop(instance.folder)

    async def change(tx: Tx) -> None:
        if current := await tx.lock(Binding, binding.id):
            current.folder, current.port, current.origin = binding.folder, None, SessionOrigin.MANAGED

    async with host.reach(binding):
        return HostCommandResult("OpenCode is running again, with the same session.", change=change)


async def _bindings(host: Host, errand: HostCommand) -> list[Binding]:
    async with host.desk.db.transaction() as tx:
        found = await opencode.bindings_in(tx, errand.workspace_id, errand.chat_id)
    return [binding for binding in found if binding.host == host.name]


async def _holder(host: Host, errand: HostCommand, session_id: str) -> Binding | None:
    """The topic that has this session. One that was deleted lets go of it."""
    async with host.desk.db.transaction() as tx:
        holder = next(
            (each for each in await opencode.bindings_on(tx, host.name) if each.session_id == session_id),
            None,
        )
    if holder and await topic_is_gone(host.desk, holder):
        async with host.desk.db.transaction() as tx:
            await tx.delete(holder)
        return None
    if holder and holder.chat_id != errand.chat_id:
        raise Problem("That session is attached to a topic in another chat.")
    return holder


async def _make_topic(host: Host, errand: HostCommand, name: str) -> Address:
    desk = host.desk

    async def admit(tx: Tx, _: Effect) -> None:
        await check_may_act(desk, tx, errand.actor, host.name)

    async def call() -> CreatedTopic:
        return CreatedTopic(topic_id=await desk.telegram.create_topic(errand.chat_id, name))

    intent = Intent(
        errand.key("topic"), EffectKind.TELEGRAM_TOPIC, CreatedTopic, errand.workspace_id, errand.id
    )
    outcome = await desk.ledger.perform(intent, call, admit=admit, patience=30)
    if isinstance(outcome, Succeeded):
        return Address(chat_id=errand.chat_id, topic_id=outcome.value.topic_id)
    if isinstance(outcome, Unknown):
        raise Problem(
            "Telegram did not confirm the new topic. "
            "If it appeared, use /link or /connect in it. If not, try again."
        )
    raise Problem(
        _TOPIC_REFUSALS.get(
            outcome.cause, "Telegram refused to create the topic. Are Topics turned on in this group?"
        )
    )


def _attach(host: Host, errand: HostCommand, target: Target, address: Address) -> HostCommandResult:
    desk, actor = host.desk, errand.actor.model_copy(update={"address": address})
    welcome = f"This topic is now an OpenCode session in {code(target.folder)}. Write what you want done."

    async def change(tx: Tx) -> None:
        await tx.insert_new(Binding(**columns_of(actor), name=target.name, host=host.name))
        if (binding := await opencode.lock_binding_at(tx, actor)) is None:
            raise Problem("This topic has been disconnected.")
        if (
            any(turn.started_at for turn in await opencode.open_turns(tx, binding.id))
            and binding.session_id != target.session_id
        ):
            raise Problem("A turn is running in that topic. Wait for it, or /cancel it first.")
        if binding.session_id != target.session_id:
            await cards.close_all(desk, tx, binding, "This topic has another session now.")
            binding.model, binding.agent, binding.bound_at = None, None, now()
        binding.name, binding.host, binding.used_at = target.name, host.name, now()
        binding.folder, binding.session_id = target.folder, target.session_id
        binding.origin, binding.port = target.origin, target.port
        binding.streaming = binding.streaming if target.streaming is None else target.streaming
        if address != errand.address:
            await desk.outbox.post(tx, errand.key("welcome"), actor, welcome)

    ready = f"{topic_link(target.name, address)} is ready, in {code(target.folder)}."
    return HostCommandResult(welcome if address == errand.address else ready, change=change)
