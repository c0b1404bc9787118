"""/recap. It is an occurrence without an automation, so it is written and delivered like a scheduled one."""

from datetime import timedelta

from activities.access.check import check_access
from activities.automations.timezones import zone_for
from activities.feature import Command, Feature
from activities.update_context import MessageContext
from models.access import Denied
from models.automations.periods import read_period
from models.automations.tables import Occurrence, OccurrenceState
from models.failures import Problem
from models.jobs import JobKind
from models.rows import columns_of, now


async def _recap(said: MessageContext) -> None:
    try:
        await check_access(said.tx, said.actor)
    except Denied:
        raise Problem(
            "This workspace is paused, so I write no recap. Ask again once it is resumed."
        ) from None
    zone = await zone_for(said.tx, said.actor) or "UTC"
    period = read_period(said.argument, now().replace(microsecond=0) + timedelta(seconds=1), zone)
    occurrence = Occurrence(
        **columns_of(said.actor),
        state=OccurrenceState.RUNNING,
        due_at=now(),
        by_hand=True,
        reply_to=said.reply_to,
        zone=zone,
        since=period.since,
        until=period.until,
    )
    await said.tx.insert(occurrence)
    await said.desk.jobs.start(said.tx, JobKind.OCCURRENCE, occurrence.id, occurrence.workspace_id)


FEATURE = Feature(order=55, commands=[Command("recap", "What happened lately: /recap 7d", _recap)])
