"""/settings shows what holds for this person here. Its buttons set their own switches, and nobody else's."""

import dataclasses
from uuid import UUID

from sqlmodel import select

from activities.feature import Callback
from activities.update_context import CallbackContext, MessageContext, UpdateContext
from activities.workspaces.options import Switch, declared
from infra.db import workspaces
from models.delivery.tables import Delivery
from models.rows import new_id
from models.telegram.types import Keyboard
from models.text.markdown import literal
from models.workspaces.tables import Member, Workspace


async def settings(said: MessageContext) -> None:
    assert said.member
    card_id = new_id()
    text, keyboard = await _card(said, said.member, card_id)
    await said.desk.outbox.post(
        said.tx, _key(card_id), said.actor, text, keyboard=keyboard, reply_to=said.reply_to
    )


async def _card(exchange: UpdateContext, member: Member, card_id: UUID) -> tuple[str, Keyboard]:
    workspace = await exchange.tx.get_one(Workspace, member.workspace_id)
    lines = [f"Your role: {member.role}", f"Time zone: {literal(member.timezone or workspace.timezone)}"]
    lines += await pause_notice(exchange)
    for options in declared():
        lines += await options.lines(exchange) if options.lines else ()
    lines += [f"{literal(switch.label)}: {_word(switch.is_on(member))}" for switch in _switches().values()]
    keyboard = tuple(
        (SET.button(f"Turn {word}: {switch.label}", card_id, f"{switch.name}:{word}"),)
        for switch in _switches().values()
        for word in [_word(not switch.is_on(member))]
    )
    return "\n".join([f"**{literal(workspace.name)}**\n", *(f"- {line}" for line in lines)]), keyboard


async def pause_notice(exchange: UpdateContext) -> list[str]:
    standing = await workspaces.membership_status(
        exchange.tx, exchange.actor.workspace_id, exchange.sender.id
    )
    return ["An operator has paused me here, so I take no requests."] if standing and standing.paused else []


async def _set(tapped: CallbackContext) -> str:
    """Sets a member's switch. The button names the value, so a second tap does not undo the first."""
    tx, card_id = tapped.tx, tapped.row_id
    name, _, word = tapped.argument.partition(":")[2].partition(":")
    card = await tx.first(select(Delivery).where(Delivery.key == _key(card_id))) if card_id else None
    reader, switch = card.reader if card else None, _switches().get(name)
    if card_id is None or reader is None or switch is None or reader.address != tapped.address:
        return "This button no longer works. Send /settings again."
    if reader.user_id != tapped.sender.id:
        return "These are someone else's settings. Send /settings for yours."
    member = await workspaces.member(tx, reader.workspace_id, reader.user_id)
    if member is None:
        return "You are no longer in that workspace."
    member.switches = member.switches | {name: word == "on"}
    text, keyboard = await _card(dataclasses.replace(tapped, member=member), member, card_id)
    await tapped.desk.outbox.post(
        tx, f"{tapped.key}:card", reader, text, keyboard=keyboard, revises=_key(card_id)
    )
    return f"{switch.label}: {_word(switch.is_on(member))}."


def _switches() -> dict[str, Switch]:
    return {switch.name: switch for options in declared() for switch in options.switches}


def _word(on: bool) -> str:
    return "on" if on else "off"


def _key(card_id: UUID) -> str:
    return f"settings:{card_id}"


SET = Callback("set", _set)
