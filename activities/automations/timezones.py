"""/timezone, and which time zone applies to a person or a group. No zone is ever assumed."""

from collections.abc import Sequence

from activities.access.audit import audit
from activities.feature import Callback
from activities.update_context import CallbackContext, MessageContext, UpdateContext
from infra.db import automations, workspaces
from infra.db.database import Tx
from models.access import Actor
from models.automations.recurrence import local
from models.automations.timezones import GroupZone, zones_called
from models.failures import Problem
from models.rows import now
from models.telegram.types import Button
from models.text.markdown import literal
from models.text.short_codes import split_word
from models.workspaces.tables import Workspace

_UNSET = "UTC"  # what a workspace has until an operator chooses
_MOST_BUTTONS = 12
_USAGE = "Set one with a city or a zone: `/timezone Berlin`."
_IN_GROUPS = " Here that sets the group's if you are an admin; `/timezone me Berlin` sets your own."


async def zone_for(tx: Tx, actor: Actor) -> str | None:
    """The time zone that applies: the group's, else the person's, else the workspace's if one was set."""
    if not actor.address.is_private and (group := await automations.group_zone(tx, actor.address.chat_id)):
        return group.zone
    member = await workspaces.member(tx, actor.workspace_id, actor.user_id)
    if member and member.timezone:
        return member.timezone
    zone = (await tx.get_one(Workspace, actor.workspace_id)).timezone
    return None if zone == _UNSET else zone


async def command(said: MessageContext) -> None:
    whose, rest = split_word(said.argument)
    name = rest if whose in {"me", "group"} else said.argument
    if not name:
        zone = await zone_for(said.tx, said.actor)
        standing = f"Your time zone here is {_with_time(zone)}." if zone else "No time zone is set."
        await said.reply(f"{literal(standing)} {_USAGE}{'' if said.address.is_private else _IN_GROUPS}")
        return
    for_group = whose == "group" or (whose != "me" and said.by_admin and not said.address.is_private)
    zones = zones_called(name)
    if len(zones) == 1:
        await said.reply(literal(await _set(said, zones[0], for_group=for_group)))
    elif len(zones) > _MOST_BUTTONS:
        await said.reply(f"That has {len(zones)} time zones. Which city are you near? {_USAGE}")
    else:
        prefix = f"{CHOOSE.name}:{'group' if for_group else 'me'}"
        keyboard = tuple((Button(label=zone, data=f"{prefix}:{zone}"),) for zone in zones)
        await said.reply("That can mean more than one time zone. Which is it?", keyboard)


async def _choose(tapped: CallbackContext) -> str:
    whose, _, zone = tapped.argument.partition(":")
    outcome = await _set(tapped, zones_called(zone)[0], for_group=whose == "group")
    await tapped.reply(literal(outcome))
    return "Set."


async def _set(exchange: UpdateContext, zone: str, *, for_group: bool) -> str:
    assert exchange.member
    if for_group:
        await _set_for_group(exchange, zone)
    else:
        exchange.member.timezone = zone
    whose = "This group's" if for_group else "Your"
    return f"{whose} time zone is now {_with_time(zone)}. Existing automations keep theirs."


async def _set_for_group(exchange: UpdateContext, zone: str) -> None:
    tx = exchange.tx
    if (group := await workspaces.group(tx, exchange.address.chat_id)) is None:
        raise Problem("Send that in the group.")
    if not exchange.by_admin:
        raise Problem("Only an admin of the workspace can set the group's time zone.")
    await tx.insert_new(GroupZone(workspace_id=group.workspace_id, group_id=group.id, zone=zone))
    if row := await automations.group_zone(tx, group.chat_id):
        row.zone = zone
    audit(tx, exchange.actor, "group.timezone_set", group, zone=zone)


def _with_time(zone: str) -> str:
    return f"{zone}, where it is {local(now(), zone)}"


async def settings_lines(exchange: UpdateContext) -> Sequence[str]:
    group = await automations.group_zone(exchange.tx, exchange.address.chat_id)
    return [f"This group's time zone: {literal(group.zone)} (/timezone)"] if group else []


CHOOSE = Callback("zone", _choose)
