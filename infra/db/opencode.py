"""Queries about OpenCode. Whoever changes a topic's turns locks its binding first, which orders them."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import delete, exists, func, update
from sqlmodel import col, select

from infra.db.database import Tx
from models.access import Actor
from models.delivery.tables import Delivery, DeliveryState
from models.opencode.tables import (
    OFFLINE_AFTER,
    Binding,
    Card,
    CardState,
    CollapsibleMessage,
    DetachedSession,
    HostCommand,
    HostReport,
    OpenCodeGrant,
    SessionOrigin,
    Turn,
    TurnInput,
)
from models.opencode.types import Verdict
from models.rows import now
from models.telegram.types import Address, TelegramCause

_OPEN_TURN = col(Turn.ended_at).is_(None)
_OPEN_COMMAND = col(HostCommand.ended_at).is_(None)
# A lost turn that is followed again keeps its place in the conversation, ahead of those that waited for it.
_LATEST_FIRST = (func.coalesce(Turn.started_at, Turn.created_at).desc(), col(Turn.seq).desc())


async def hosts(tx: Tx) -> list[HostReport]:
    return await tx.all(select(HostReport).order_by(col(HostReport.name)))


async def grant(tx: Tx, workspace_id: UUID, user_id: int) -> OpenCodeGrant | None:
    query = select(OpenCodeGrant).where(OpenCodeGrant.workspace_id == workspace_id)
    return await tx.first(query.where(OpenCodeGrant.user_id == user_id))


async def lock_binding_at(tx: Tx, actor: Actor) -> Binding | None:
    """The topic's binding, locked. One left by the group's previous workspace is deleted."""
    address = actor.address
    query = select(Binding).where(Binding.chat_id == address.chat_id, Binding.topic_id == address.topic_id)
    binding = await tx.first(query.with_for_update(key_share=True).execution_options(populate_existing=True))
    if binding and binding.workspace_id != actor.workspace_id and not address.is_private:
        await tx.delete(binding)
        await tx.flush()
    return binding if binding and binding.workspace_id == actor.workspace_id else None


async def lock_turn(tx: Tx, turn_id: UUID) -> tuple[Binding, Turn] | None:
    query = select(Binding).join(Turn, col(Turn.binding_id) == Binding.id).where(Turn.id == turn_id)
    locked = query.with_for_update(key_share=True, of=Binding).execution_options(populate_existing=True)
    binding = await tx.first(locked)
    turn = await tx.get(Turn, turn_id, populate_existing=True)
    return (binding, turn) if binding and turn else None


async def bindings_in(tx: Tx, workspace_id: UUID, chat_id: int) -> list[Binding]:
    query = select(Binding).where(Binding.workspace_id == workspace_id, Binding.chat_id == chat_id)
    return await tx.all(query.order_by(col(Binding.id)))


async def bindings_on(tx: Tx, host: str) -> list[Binding]:
    return await tx.all(select(Binding).where(Binding.host == host).order_by(col(Binding.id)))


async def bindings_with_open_cards(tx: Tx, host: str) -> list[Binding]:
    has_one = exists().where(col(Card.binding_id) == Binding.id, col(Card.state) == CardState.OPEN)
    return await tx.all(select(Binding).where(Binding.host == host, has_one))


async def detached_in(tx: Tx, workspace_id: UUID, chat_id: int, host: str) -> list[DetachedSession]:
    """Newest first."""
    query = select(DetachedSession).where(
        DetachedSession.workspace_id == workspace_id,
        DetachedSession.chat_id == chat_id,
        DetachedSession.host == host,
    )
    return await tx.all(query.order_by(col(DetachedSession.id).desc()))


async def detached_by_id(tx: Tx, host: str, id_prefix: str) -> list[DetachedSession]:
    has_id = col(DetachedSession.session_id).startswith(id_prefix, autoescape=True)
    return await tx.all(select(DetachedSession).where(DetachedSession.host == host, has_id))


async def last_detached_at(tx: Tx, actor: Actor) -> DetachedSession | None:
    query = select(DetachedSession).where(
        DetachedSession.workspace_id == actor.workspace_id,
        DetachedSession.chat_id == actor.address.chat_id,
        DetachedSession.topic_id == actor.address.topic_id,
    )
    return await tx.first(query.order_by(col(DetachedSession.id).desc()))


async def forget_detached(tx: Tx, host: str, session_id: str) -> None:
    is_it = (col(DetachedSession.host) == host) & (col(DetachedSession.session_id) == session_id)
    await tx.exec(delete(DetachedSession).where(is_it))


async def registered(tx: Tx, folder: str | None = None) -> list[Binding]:
    query = select(Binding).where(Binding.origin == SessionOrigin.REGISTERED).order_by(col(Binding.id))
    return await tx.all(query if folder is None else query.where(Binding.folder == folder))


async def found_topic_gone(tx: Tx, address: Address) -> bool:
    query = select(Delivery.id).where(
        Delivery.chat_id == address.chat_id,
        Delivery.topic_id == address.topic_id,
        Delivery.state == DeliveryState.FAILED,
        Delivery.cause == TelegramCause.TOPIC_GONE,
    )
    return await tx.first(query) is not None


async def open_turns(tx: Tx, binding_id: UUID) -> list[Turn]:
    return await tx.all(select(Turn).where(Turn.binding_id == binding_id, _OPEN_TURN).order_by(col(Turn.seq)))


async def last_turn(tx: Tx, binding_id: UUID) -> Turn | None:
    return await tx.first(select(Turn).where(Turn.binding_id == binding_id).order_by(*_LATEST_FIRST))


async def last_started_turn(tx: Tx, binding_id: UUID) -> Turn | None:
    query = select(Turn).where(Turn.binding_id == binding_id, col(Turn.started_at).is_not(None))
    return await tx.first(query.order_by(*_LATEST_FIRST))


async def mark_sent(tx: Tx, turn_id: UUID) -> None:
    await tx.exec(update(Turn).where(col(Turn.id) == turn_id).values(sent=True))


async def knows_prompt(tx: Tx, message_id: str) -> bool:
    return await tx.first(select(Turn.id).where(Turn.message_id == message_id)) is not None


async def was_sent_from_telegram(tx: Tx, message_id: str) -> bool:
    query = select(Turn.id).where(Turn.message_id == message_id, ~col(Turn.from_terminal))
    return await tx.first(query) is not None


async def must_wait(tx: Tx, turn: Turn) -> bool:
    """Whether another turn, or a command that was given before this one, is still under way."""
    running = col(Turn.started_at).is_not(None)
    ahead = exists().where(
        col(Turn.binding_id) == turn.binding_id, _OPEN_TURN, running | (col(Turn.seq) < turn.seq)
    )
    errand = exists().where(
        col(HostCommand.chat_id) == turn.chat_id,
        col(HostCommand.topic_id) == turn.topic_id,
        _OPEN_COMMAND,
        col(HostCommand.created_at) < turn.created_at,
    )
    return bool(await tx.first(select(ahead | errand)))


async def inputs_of(tx: Tx, turn_id: UUID) -> list[TurnInput]:
    return await tx.all(select(TurnInput).where(TurnInput.turn_id == turn_id).order_by(col(TurnInput.seq)))


async def input_of_message(tx: Tx, chat_id: int, telegram_id: int) -> TurnInput | None:
    """The latest turn input made from this Telegram message. Each Retry makes a copy."""
    query = select(TurnInput).where(TurnInput.chat_id == chat_id, TurnInput.telegram_id == telegram_id)
    return await tx.first(query.order_by(col(TurnInput.seq).desc()))


async def last_input_since(tx: Tx, binding_id: UUID, since: datetime) -> TurnInput | None:
    query = select(TurnInput).join(Turn).where(Turn.binding_id == binding_id, col(Turn.started_at) > since)
    return await tx.first(query.where(TurnInput.text != "").order_by(col(TurnInput.seq).desc()))


async def count_held(tx: Tx, binding_id: UUID) -> int:
    query = select(func.count()).select_from(TurnInput).join(Turn)
    waiting = query.where(Turn.binding_id == binding_id, _OPEN_TURN, col(Turn.started_at).is_(None))
    return await tx.first(waiting) or 0


async def collapsible_message(tx: Tx, key: str) -> CollapsibleMessage | None:
    return await tx.first(select(CollapsibleMessage).where(CollapsibleMessage.key == key))


async def lock_open_cards(tx: Tx, binding_id: UUID) -> list[Card]:
    query = select(Card).where(Card.binding_id == binding_id, Card.state == CardState.OPEN)
    return await tx.all(query.order_by(col(Card.id)).with_for_update(key_share=True))


async def last_denied_card(tx: Tx, binding_id: UUID) -> Card | None:
    query = select(Card).where(Card.binding_id == binding_id, Card.verdict == Verdict.REJECT)
    return await tx.first(query.order_by(col(Card.id).desc()))


async def open_host_commands(tx: Tx, address: Address) -> list[HostCommand]:
    query = select(HostCommand).where(
        HostCommand.chat_id == address.chat_id, HostCommand.topic_id == address.topic_id
    )
    return await tx.all(query.where(_OPEN_COMMAND).order_by(col(HostCommand.seq)))


async def remove_host_commands(tx: Tx, before: datetime) -> None:
    await tx.exec(delete(HostCommand).where(col(HostCommand.ended_at) < before))


async def stranded(tx: Tx) -> tuple[list[tuple[Turn, str]], list[HostCommand]]:
    """The open turns, each with its host, and the open host commands, of machines that are offline."""
    online = select(HostReport.name).where(HostReport.seen_at > now() - OFFLINE_AFTER)
    turns = select(Turn, Binding.host).join(Binding, col(Turn.binding_id) == Binding.id)
    found = await tx.exec(turns.where(_OPEN_TURN, col(Binding.host).not_in(online)))
    errands = await tx.all(select(HostCommand).where(_OPEN_COMMAND, col(HostCommand.host).not_in(online)))
    return list(found), errands
