"""The period that a recap covers. It includes its start and not its end, so adjacent ones never overlap."""

import contextlib
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from models.automations.recurrence import Weekday
from models.failures import Problem

_LONGEST = timedelta(days=90)
_HOURS = {"h": 1, "hour": 1, "d": 24, "day": 24, "w": 168, "week": 168, "month": 720}
_SPAN = re.compile(r"(?:(?:the )?(?:last|past) )?(?P<count>[0-9]{1,6})? ?(?P<unit>[a-z]+?)s?")
_USAGE = (
    "Give a period like 12h, 3 days, week, today, yesterday, this week, since Monday or since 2026-01-31."
)


@dataclass(frozen=True)
class Period:
    since: datetime
    until: datetime

    def holds(self, moment: datetime | None) -> bool:
        return moment is not None and self.since <= moment < self.until


def read_period(typed: str, moment: datetime, zone: str) -> Period:
    """Parses a period such as "yesterday". With nothing typed, it is the last 24 hours."""
    words = " ".join(typed.lower().strip("`'\"“”. \r\n").split()) or "day"
    today = moment.astimezone(ZoneInfo(zone)).date()
    if words == "yesterday":
        return Period(_midnight(today - timedelta(days=1), zone), _midnight(today, zone))
    if (span := _SPAN.fullmatch(words)) and span["unit"] in _HOURS:
        length = timedelta(hours=int(span["count"] or 1) * _HOURS[span["unit"]])
    else:
        length = moment - _midnight(_first_day(words.removeprefix("since "), today), zone)
    if not timedelta(0) < length <= _LONGEST:
        raise Problem(f"A recap covers the past, up to {_LONGEST.days} days of it.")
    return Period(moment - length, moment)


def _first_day(words: str, today: date) -> date:
    days_ago = {"today": 0, "yesterday": 1, "this week": today.weekday(), "this month": today.day - 1}
    for number, weekday in enumerate(Weekday):
        days_ago |= dict.fromkeys([weekday.value, weekday.name.lower()], (today.weekday() - number) % 7)
    if words in days_ago:
        return today - timedelta(days=days_ago[words])
    with contextlib.suppress(ValueError):
        return max(date.fromisoformat(words), date(1970, 1, 1))
    raise Problem(_USAGE)


def _midnight(day: date, zone: str) -> datetime:
    return datetime.combine(day, time(), ZoneInfo(zone)).astimezone(UTC)
