"""The inbox's declarations."""

from datetime import timedelta

from activities.desk import Desk
from activities.feature import Chore, Feature
from activities.intake import webhooks
from activities.intake.flood import FloodSettings
from activities.intake.inbox import InboxActivities
from infra.db import inbox
from models.rows import now

# Longer than the day for which Telegram redelivers, shorter than the week after which it reuses ids.
_REMEMBERED = timedelta(days=3)


async def _forget_old_updates(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        await inbox.remove_handled(tx, before=now() - _REMEMBERED)


FEATURE = Feature(
    start=webhooks.advice,
    settings=[FloodSettings],
    activities=[InboxActivities],
    chores=[Chore(_forget_old_updates, every=3600)],
)
