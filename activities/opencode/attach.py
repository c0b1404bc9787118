"""Binds a topic to a session, and makes the topic if there is none."""

from dataclasses import dataclass

from activities.opencode import cards
from activities.opencode.authorization import check_may_act
from activities.opencode.host import Host
from activities.opencode.host_commands import HostCommandResult
from activities.opencode.sessions import topic_is_gone
from infra.db import opencode
from infra.db.database import Tx
from models.effects import Effect, EffectKind, Intent, Succeeded, Unknown
from models.failures import Problem
from models.opencode.permissions import PLAN
from models.opencode.tables import Binding, CreatedTopic, HostCommand, SessionOrigin
from models.opencode.texts import last_exchange, topic_link
from models.opencode.types import Exchange
from models.rows import columns_of, now
from models.telegram.types import Address, TelegramCause
from models.text.markdown import code
from models.text.shorten import paragraphs

_TOPIC_REFUSALS: dict[str, str] = {
    TelegramCause.NO_RIGHTS: "I may not create topics here. Make me an administrator with Manage topics.",
    TelegramCause.FLOOD: "Telegram is limiting me. Try again in a minute.",
    TelegramCause.UNREACHABLE: "I could not reach Telegram to create the topic. Try again.",
}


@dataclass(frozen=True)
class Target:
    name: str
    folder: str
    session_id: str
    origin: SessionOrigin = SessionOrigin.MANAGED
    port: int | None = None
    streaming: bool | None = None
    exchange: Exchange | None = None  # the session's last, whose agent and model the topic inherits
    forked_from: Binding | None = None  # whose agent and model come first


def attach(host: Host, command: HostCommand, target: Target, address: Address) -> HostCommandResult:
    desk, actor = host.desk, command.actor.model_copy(update={"address": address})

    async def change(tx: Tx) -> None:
        await tx.insert_new(Binding(**columns_of(actor), name=target.name, host=host.name))
        if (binding := await opencode.lock_binding_at(tx, actor)) is None:
            raise Problem("This topic has been disconnected.")
        if binding.session_id != target.session_id:
            if any(turn.started_at for turn in await opencode.open_turns(tx, binding.id)):
                raise Problem("A turn is running in that topic. Wait for it, or /cancel it first.")
            await cards.leave_session(desk, tx, binding, "This topic has another session now.")
            _inherit(binding, target)
        binding.name, binding.host, binding.used_at = target.name, host.name, now()
        binding.folder, binding.session_id = target.folder, target.session_id
        binding.origin, binding.port = target.origin, target.port
        binding.streaming = binding.streaming if target.streaming is None else target.streaming
        await opencode.forget_detached(tx, host.name, target.session_id)
        reply_to = command.reply_to if address == command.address else None
        await desk.outbox.post(
            tx, command.key("welcome"), actor, _welcome(binding, target), reply_to=reply_to
        )

    ready = f"{topic_link(target.name, address)} is ready, in {code(target.folder)}."
    return HostCommandResult("" if address == command.address else ready, change=change)


def _inherit(binding: Binding, target: Target) -> None:
    """Copies the session's agent and model to the topic. If it has none yet, Plan mode is kept."""
    source = target.forked_from or (target.exchange.prompt if target.exchange else None)
    if source:
        binding.agent, binding.model = source.agent, source.model
    else:
        binding.agent, binding.model = PLAN if binding.agent == PLAN else None, None
    binding.chosen_at = now()


def _welcome(binding: Binding, target: Target) -> str:
    lines = [f"This topic is now an OpenCode session in {code(target.folder)}. Write what you want done."]
    lines += [f"{name}: {code(value)}" for name, value in binding.choices.items() if value]
    if binding.port:
        lines.append(f"It runs on your own server, on port {binding.port}, under that server's permissions.")
    return paragraphs("\n".join(lines), last_exchange(target.exchange) if target.exchange else "")


async def holder_of(host: Host, command: HostCommand, session_id: str) -> Binding | None:
    """The topic that has this session. One that was deleted is disconnected from it."""
    async with host.desk.db.transaction() as tx:
        bindings = await opencode.bindings_on(tx, host.name)
    holder = next((each for each in bindings if each.session_id == session_id), None)
    if holder and await topic_is_gone(host.desk, holder):
        async with host.desk.db.transaction() as tx:
            await tx.delete(holder)
        return None
    if holder and holder.chat_id != command.chat_id:
        raise Problem("That session is attached to a topic in another chat.")
    return holder


async def make_topic(host: Host, command: HostCommand, name: str) -> Address:
    desk = host.desk

    async def admit(tx: Tx, _: Effect) -> None:
        await check_may_act(desk, tx, command.actor, host.name)

    async def call() -> CreatedTopic:
        return CreatedTopic(topic_id=await desk.telegram.create_topic(command.chat_id, name))

    intent = Intent(
        command.key("topic"), EffectKind.TELEGRAM_TOPIC, CreatedTopic, command.workspace_id, command.id
    )
    outcome = await desk.ledger.perform(intent, call, admit=admit, patience=30)
    if isinstance(outcome, Succeeded):
        return Address(chat_id=command.chat_id, topic_id=outcome.value.topic_id)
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
