"""When a schedule fires. The preview and the firing both ask `Recurrence.after`, so they cannot disagree."""

import calendar
import datetime as dt
from collections.abc import Iterator
from enum import StrEnum
from itertools import takewhile
from zoneinfo import ZoneInfo

from models.frozen import Frozen

LATE = dt.timedelta(minutes=5)
_DAY = dt.timedelta(days=1)
_LONGEST_GAP = dt.timedelta(days=63)  # a month, and another if a clock change took its time


class Repeat(StrEnum):
    ONCE = "once"
    DAILY = "daily"
    WEEKLY = "weekly"
    MONTHLY = "monthly"


class Weekday(StrEnum):
    MONDAY = "mon"
    TUESDAY = "tue"
    WEDNESDAY = "wed"
    THURSDAY = "thu"
    FRIDAY = "fri"
    SATURDAY = "sat"
    SUNDAY = "sun"


_WEEK = tuple(Weekday)


class Recurrence(Frozen):
    repeat: Repeat
    time: dt.time
    zone: str
    date: dt.date | None = None  # of one that fires once
    weekdays: tuple[Weekday, ...] = ()
    day: int = 1  # of the month; a shorter month uses its last day

    def after(self, moment: dt.datetime) -> dt.datetime | None:
        return next(self.upcoming(moment), None)

    def before(self, moment: dt.datetime) -> dt.datetime | None:
        """The last time that it fired, or would have, in the two months before this moment."""
        return max(takewhile(lambda at: at < moment, self.upcoming(moment - _LONGEST_GAP)), default=None)

    def upcoming(self, moment: dt.datetime) -> Iterator[dt.datetime]:
        """Every later firing, in UTC.

        At a clock change, a skipped time is left out and a repeated one fires only the first time.
        """
        zone = ZoneInfo(self.zone)
        for day in self._days(moment.astimezone(zone).date()):
            wall = dt.datetime.combine(day, self.time)
            instant = wall.replace(tzinfo=zone, fold=0).astimezone(dt.UTC)
            if instant > moment and instant.astimezone(zone).replace(tzinfo=None) == wall:
                yield instant

    def _days(self, day: dt.date) -> Iterator[dt.date]:
        if self.repeat is Repeat.ONCE:
            yield from filter(None, [self.date])
            return
        while True:
            if self._falls_on(day):
                yield day
            day += _DAY

    def _falls_on(self, day: dt.date) -> bool:
        if self.repeat is Repeat.MONTHLY:
            return day.day == min(self.day, calendar.monthrange(day.year, day.month)[1])
        return not self.weekdays or _WEEK[day.weekday()] in self.weekdays

    @property
    def in_words(self) -> str:
        return f"{self._days_in_words} at {self.time:%H:%M}, {self.zone}"

    @property
    def _days_in_words(self) -> str:
        if self.repeat is Repeat.ONCE:
            return f"once, on {self.date}"
        if self.repeat is Repeat.MONTHLY:
            return f"on day {self.day} of each month" + " (the last, in a shorter one)" * (self.day > 28)
        if self.weekdays == _WEEK[:5]:
            return "every weekday"
        return "every " + (", ".join(day.name.capitalize() for day in self.weekdays) or "day")


def local(moment: dt.datetime, zone: str) -> str:
    there = moment.astimezone(ZoneInfo(zone))
    return f"{there:%a} {there.day} {there:%b %Y, %H:%M %Z}"
