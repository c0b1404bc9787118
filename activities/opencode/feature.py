"""OpenCode's declarations. It listens before the assistant, and takes only the topics that are its own."""

from activities.feature import Callback, Chore, Feature
from activities.opencode import absences, cards, commands, errands, folds, hosting, messages, overview
from activities.opencode.buttons import Press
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
        Chore(hosting.serve_this_machine, every=5),
        Chore(absences.watch_for_absent_hosts, every=5),
        Chore(errands.remove_old_errands, every=3600),
    ],
    commands=commands.COMMANDS,
    callbacks=[
        Callback(Press.CANCEL, messages.cancel_tapped),
        Callback(Press.RETRY, messages.retry),
        Callback(Press.RESTART, commands.restart),
        Callback(Press.CHOOSE, commands.choose),
        Callback(Press.DECIDE, cards.decide),
        Callback(Press.FOLD, folds.toggle),
    ],
    listen=messages.listen,
    status=overview.status,
)
