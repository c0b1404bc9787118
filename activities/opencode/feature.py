"""OpenCode's declarations. It listens before the assistant, and takes only the topics that are its own."""

from activities.feature import Callback, Feature, PeriodicTask
from activities.opencode import (
    cards,
    collapsible,
    commands,
    host_commands,
    host_worker,
    inputs,
    messages,
    offline_hosts,
    overview,
)
from activities.opencode.buttons import ButtonKind
from activities.opencode.mode import Mode, announce
from activities.opencode.settings import OpenCodeSettings
from activities.opencode.steps import OpenCodeActivities

FEATURE = Feature(
    order=20,
    settings=[OpenCodeSettings],
    start=announce,
    is_on=lambda desk: desk.shared(Mode).enabled,
    activities=[OpenCodeActivities],
    chores=[
        PeriodicTask(host_worker.serve_this_machine, every=5),
        PeriodicTask(offline_hosts.watch_for_offline_hosts, every=5),
        PeriodicTask(host_commands.remove_old_host_commands, every=3600),
    ],
    commands=commands.COMMANDS,
    callbacks=[
        Callback(ButtonKind.CANCEL, messages.cancel_tapped),
        Callback(ButtonKind.RETRY, messages.retry),
        Callback(ButtonKind.RESTART, commands.restart),
        Callback(ButtonKind.CHOOSE, commands.choose),
        Callback(ButtonKind.DECIDE, cards.decide),
        Callback(ButtonKind.REVOKE, overview.revoke),
        Callback(ButtonKind.FOLD, collapsible.toggle),
    ],
    listen=messages.listen,
    unknown_command=messages.listen,
    observe=inputs.apply_edit,
    status=overview.status,
)
