"""The commands with which a team looks after its own workspace."""

from datetime import timedelta

from activities.desk import Desk
from activities.feature import Command, Feature, PeriodicTask
from activities.workspaces import joining, linking, member_commands, preferences, switching
from infra.db import invitations
from models.rows import now

_KNOCKS_KEPT = timedelta(days=7)


async def _remove_old(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        await invitations.remove_old(tx, knocks_before=now() - _KNOCKS_KEPT)


FEATURE = Feature(
    order=80,
    commands=[
        Command("start", "", joining.join, public=True, applies=joining.carries_token),
        Command("untie", "", joining.untie, public=True),
        Command("settings", "Your settings here", preferences.settings),
        Command("workspace", "Switch to another of your workspaces", switching.workspace),
        Command("members", "Admins: members, roles and who was turned away", member_commands.members),
        Command("invite", "Admins: a link that lets one person in", joining.make_invitation),
        Command("admit", "Admins: let in someone who was turned away", member_commands.admit_by_command),
        Command("linktoken", "Admins: get a token that links a group", linking.make_link_token),
        Command("link", "Link this group, with a token", linking.link_group, public=True),
        Command("unlink", "Unlink this group", linking.unlink_group, public=True),
    ],
    callbacks=[member_commands.ADMIT, switching.SWITCH_TO, preferences.SET],
    status=preferences.pause_notice,
    chores=[PeriodicTask(_remove_old, every=3600)],
)
