"""Subscriptions: gathers a repository's events until they pause, so that a burst is one message."""

from datetime import datetime, timedelta
from uuid import UUID

from activities.automations.scheduler import open_occurrence
from activities.desk import Desk
from infra.db import automations
from infra.db.database import Tx
from models.automations.tables import Automation, OccurrenceState, Topic
from models.rows import now

_QUIET = timedelta(seconds=10)
_LONGEST_WAIT = timedelta(minutes=1)
_MOST_LINES = 15


async def tell_subscribers(
    desk: Desk, tx: Tx, repository_id: UUID, topic: Topic, line: str, at: datetime | None = None
) -> None:
    """`line` is one line of Markdown. Call it in a transaction that commits once for the event."""
    for automation in await automations.lock_subscribers(tx, repository_id):
        if topic in automation.plan.events and (at is None or at >= automation.covered_until):
            await _gather(desk, tx, automation, line)


async def _gather(desk: Desk, tx: Tx, automation: Automation, line: str) -> None:
    opened = await automations.open_occurrences(tx, automation)
    burst = next((each for each in opened if each.state is OccurrenceState.WAITING), None)
    burst = burst or await open_occurrence(desk, tx, automation, now() + _QUIET)
    assert burst, "two bursts cannot begin in one millisecond"
    burst.due_at = min(now() + _QUIET, burst.created_at + _LONGEST_WAIT)
    if line not in burst.lines:  # a check can fail, and a review be requested, again
        burst.lines, burst.events = (*burst.lines, line)[:_MOST_LINES], burst.events + 1
