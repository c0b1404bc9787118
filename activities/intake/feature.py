"""The inbox's declarations."""

from datetime import timedelta

from activities.desk import Desk
from activities.feature import Feature, PeriodicTask
from activities.intake import webhooks
from activities.intake.inbox import InboxActivities
from activities.intake.rate_limit import FloodSettings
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
    chores=[PeriodicTask(_forget_old_updates, every=3600)],
)
