"""Subscriptions: gathers a repository's events until they pause, so that a burst is one message."""

from datetime import datetime, timedelta
from uuid import UUID

from activities.automations.scheduler import open_occurrence
from activities.desk import Desk
from infra.db import automations
from infra.db.database import Tx
from models.automations.tables import Automation, Occurrence, OccurrenceState, Topic
from models.rows import now
from models.telegram.types import Keyboard

_QUIET = timedelta(seconds=10)
_LONGEST_WAIT = timedelta(minutes=1)
_MOST_LINES = 15
_MOST_EXCERPTS = 3


async def tell_subscribers(
    desk: Desk,
    tx: Tx,
    repository_id: UUID,
    topic: Topic,
    line: str,
    at: datetime | None = None,
    *,
    keyboard: Keyboard = (),
    failed_commit: str | None = None,
) -> None:
    """Adds an event to the next post of each subscription that wants it.

    `line` is one line of Markdown. The post gets the rows of `keyboard`, and an excerpt of the log of
    `failed_commit`. Call it in a transaction that commits once for the event.
    """
    for automation in await automations.lock_subscribers(tx, repository_id):
        if topic in automation.plan.events and (at is None or at >= automation.covered_until):
            burst = await _open_burst(desk, tx, automation)
            if line not in burst.lines:  # a check can fail, and a review be requested, again
                burst.lines, burst.events = (*burst.lines, line)[:_MOST_LINES], burst.events + 1
                burst.keyboard = (*burst.keyboard, *keyboard)[:_MOST_LINES]
            if failed_commit and failed_commit not in burst.failed_commits:
                burst.failed_commits = (*burst.failed_commits, failed_commit)[-_MOST_EXCERPTS:]


async def has_subscribers(tx: Tx, repository_id: UUID, topic: Topic) -> bool:
    return any(topic in each.plan.events for each in await automations.lock_subscribers(tx, repository_id))


async def _open_burst(desk: Desk, tx: Tx, automation: Automation) -> Occurrence:
    opened = await automations.open_occurrences(tx, automation)
    burst = next((each for each in opened if each.state is OccurrenceState.WAITING), None)
    burst = burst or await open_occurrence(desk, tx, automation, now() + _QUIET)
    assert burst, "two bursts cannot begin in one millisecond"
    burst.due_at = min(now() + _QUIET, burst.created_at + _LONGEST_WAIT)
    return burst
