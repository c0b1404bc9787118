"""The declarations of the inbox."""

from activities.feature import Feature, PeriodicTask
from activities.inbox import buttons
from activities.inbox.commands import INBOX, read_inbox
from activities.inbox.due import NoticeSettings
from activities.inbox.notices import send_due_notices

FEATURE = Feature(
    order=43,
    settings=[NoticeSettings],
    chores=[PeriodicTask(send_due_notices, every=2)],
    commands=[INBOX],
    callbacks=[buttons.ASK, buttons.SHOW],
    tools=[read_inbox],
)
