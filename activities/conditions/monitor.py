"""Keeps the conditions up to date and announces them. Every process runs it, since no worker may be left."""

import asyncio
from datetime import timedelta

from activities.conditions import alerts, derived
from activities.conditions.reports import open_conditions
from activities.conditions.settings import AlertSettings
from activities.desk import Desk
from infra.db import conditions
from models.conditions import AlertEvent, Condition
from models.rows import now

_LONGEST_PAUSE_SECONDS = 10


async def start(desk: Desk) -> None:
    pause = min(max(desk.configured(AlertSettings).alert_after_seconds, 1), _LONGEST_PAUSE_SECONDS)

    async def wait_and_check() -> None:
        await asyncio.sleep(pause)  # first, so that this process's own worker has started
        await check(desk)

    desk.background.repeat(wait_and_check, every=0)


async def check(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        await conditions.end_expired(tx)
    async with desk.db.transaction() as tx:
        await derived.refresh(tx)
    known = desk.shared(open_conditions)
    earlier = set(known)  # a report that arrives during the query stays known
    async with desk.db.transaction() as tx:
        stored = await conditions.stored(tx)
    known -= earlier
    known |= {each.key for each in stored if not each.ended_at}
    await _announce(desk, stored)


async def _announce(desk: Desk, stored: list[Condition]) -> None:
    """Sends the alerts that are due. Telegram comes first, so that a dead webhook delays no message."""
    settings = desk.configured(AlertSettings)
    old_enough = now() - timedelta(seconds=settings.alert_after_seconds)
    for condition in stored:
        if condition.ended_at and condition.told is AlertEvent.BEGAN:
            await alerts.tell_operators(desk, condition, AlertEvent.ENDED)
        elif not condition.ended_at and condition.told is None and condition.created_at <= old_enough:
            await alerts.tell_operators(desk, condition, AlertEvent.BEGAN)
    if url := settings.alert_webhook_url:
        for condition in stored:
            if not await alerts.call_webhook(desk, str(url), condition):
                break
    if any(condition.ended_at for condition in stored):
        async with desk.db.transaction() as tx:
            await conditions.delete_announced(tx, has_webhook=bool(url))
