"""The preview and the firing, against a clock that is read off zoneinfo one quarter of an hour at a time."""

import calendar
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from activities.automations.proposals import Proposal
from models.automations.periods import read_period
from models.automations.recurrence import Recurrence, Repeat, Weekday
from models.automations.tables import Plan, Task
from models.automations.timezones import _index, zones_called
from models.automations.views import ScheduleRequest
from models.failures import Problem

ZONES = ["America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago"]
START = datetime(2027, 1, 1, tzinfo=UTC)
QUARTERS = [START + timedelta(minutes=15 * n) for n in range(96 * 850)]  # it takes in a 29th of February
LAST_START = START + timedelta(days=700)


@cache
def clock(zone):
    """For each time of day, the days on which the wall clock shows it, and the first instant that it does."""
    shown = {}
    for instant in QUARTERS:
        wall = instant.astimezone(ZoneInfo(zone))
        shown.setdefault(wall.time().replace(fold=0), {}).setdefault(wall.date(), instant)
    return shown


@cache
def changes(zone):
    offsets = [(at, at.astimezone(ZoneInfo(zone)).utcoffset()) for at in QUARTERS[::2] if at < LAST_START]
    return [at for (_, before), (at, after) in zip(offsets, offsets[1:], strict=False) if before != after]  # noqa: RUF007


def expected(when, moment):
    def is_wanted(day):
        if when.repeat is Repeat.MONTHLY:
            is_last = day.day == calendar.monthrange(day.year, day.month)[1]
            return day.day == when.day or (is_last and day.day < when.day)
        if when.repeat is Repeat.ONCE:
            return day == when.date
        return when.repeat is Repeat.DAILY or f"{day:%a}".lower() in when.weekdays

    return [at for day, at in clock(when.zone)[when.time].items() if at > moment and is_wanted(day)][:3]


def check(when, moment):
    fired, at = [], moment
    while len(fired) < 3 and (at := when.after(at)):
        fired.append(at)
    preview = Proposal(plan=Plan(task=Task.RECAP, when=when), made_at=moment).upcoming
    assert list(preview) == fired == expected(when, moment)
    assert all(when.before(later) == earlier for earlier, later in zip(fired, fired[1:], strict=False))  # noqa: RUF007


@pytest.mark.parametrize("zone", ZONES)
def test_every_time_of_day_fires_as_the_clock_shows_it_across_every_change(zone):
    assert len(changes(zone)) >= 3
    for change in changes(zone):
        for at in clock(zone):
            check(Recurrence(repeat=Repeat.DAILY, time=at, zone=zone), change - timedelta(days=1, minutes=7))


@given(st.data(), st.sampled_from(ZONES), st.sampled_from(Repeat), st.integers(-4 * 86400, 86400))
def test_any_recurrence_near_a_clock_change_is_previewed_as_it_fires(data, zone, repeat, seconds):
    change = data.draw(st.sampled_from(changes(zone)))
    near = change + timedelta(minutes=15 * data.draw(st.integers(-6, 6)))
    wall = near.astimezone(ZoneInfo(zone)).replace(tzinfo=None) - timedelta(
        hours=data.draw(st.integers(0, 1))
    )
    days = {Weekday(f"{wall:%a}".lower()), *data.draw(st.sets(st.sampled_from(Weekday)))}
    weekdays = tuple(days) if repeat is Repeat.WEEKLY else ()
    at = wall.time().replace(fold=0)
    when = Recurrence(repeat=repeat, time=at, zone=zone, date=wall.date(), day=wall.day, weekdays=weekdays)
    check(when, change + timedelta(seconds=seconds))


@given(st.sampled_from(ZONES), st.integers(27, 31), st.sampled_from([0, 9, 23]), st.integers(24, 24 * 700))
def test_a_monthly_one_fires_in_every_month_however_short(zone, day, hour, hours):
    check(
        Recurrence(repeat=Repeat.MONTHLY, time=time(hour), zone=zone, day=day), START + timedelta(hours=hours)
    )


def test_a_missing_time_is_skipped_and_a_repeated_one_fires_at_the_earlier():
    def daily(at, since):
        return Recurrence(repeat=Repeat.DAILY, time=at, zone=ZONES[0]).upcoming(datetime(*since, tzinfo=UTC))

    assert next(daily(time(2, 30), (2027, 3, 14))) == datetime(2027, 3, 15, 6, 30, tzinfo=UTC)
    autumn = daily(time(1, 30), (2027, 11, 7))
    assert next(autumn) == datetime(2027, 11, 7, 5, 30, tzinfo=UTC)
    assert next(autumn).date() == date(2027, 11, 8)


@given(st.data(), st.sampled_from(ZONES), st.integers(1, 240))
def test_in_so_many_minutes_means_that_whatever_the_clocks_do(data, zone, minutes):
    moment = data.draw(st.sampled_from(changes(zone))) - timedelta(hours=1)
    plan = ScheduleRequest(task="recap", repeat="once", in_minutes=minutes).plan(zone, moment)
    assert list(plan.when.upcoming(moment)) == [moment + timedelta(minutes=minutes)]


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"repeat": "daily"}, "time of day"),
        ({"repeat": "weekly", "time": "9:00"}, "weekday"),
        ({"repeat": "monthly", "time": "9:00"}, "day of the month"),
        ({"repeat": "once", "time": "9:00", "date": "2026-12-01"}, "has passed"),
        ({"repeat": "once", "time": "2:30", "date": "2027-03-14"}, "clocks skip it"),
        ({"repeat": "once", "time": "9:00", "date": "9999-12-31"}, "ten years"),
    ],
)
def test_a_schedule_that_could_never_fire_is_refused_with_the_reason(fields, why):
    with pytest.raises(Problem, match=why):
        ScheduleRequest(task="recap", **fields).plan(ZONES[0], START)


@pytest.mark.parametrize(
    ("typed", "zones"),
    [
        (" europe/BERLIN/ ", ["Europe/Berlin"]),
        ('"new york"', ["America/New_York"]),
        ("São Paulo", ["America/Sao_Paulo"]),
        ("Buenos Aires", ["America/Argentina/Buenos_Aires"]),
        ("San Francisco", ["America/Los_Angeles"]),
        ("Pacific Time", ["America/Los_Angeles"]),
        ("india", ["Asia/Kolkata"]),
        ("utc", ["UTC"]),
        ("Portland", ["America/Los_Angeles", "America/New_York"]),
        ("IST", ["Europe/Dublin", "Asia/Jerusalem", "Asia/Kolkata"]),
    ],
)
def test_a_zone_is_found_as_people_type_it(typed, zones):
    assert zones_called(typed) == zones


def test_every_zone_on_offer_exists_and_its_button_means_it_alone():
    for zones in _index().values():
        assert all(ZoneInfo(zone) for zone in zones)
        assert len(zones) == 1 or all(zones_called(zone) == [zone] for zone in zones)


@pytest.mark.parametrize(
    ("typed", "why"), [("Berlinn", "Europe/Berlin"), ("GMT+2", "offset"), ("../x", "city")]
)
def test_an_unknown_zone_gets_a_hint(typed, why):
    with pytest.raises(Problem, match=why):
        zones_called(typed)


def test_a_period_is_read_as_people_type_it():
    friday_noon = datetime(2027, 1, 1, 11, tzinfo=UTC)
    hours = {
        "": 24,
        "12H": 12,
        " 3 Days ": 72,
        "last week": 168,
        "today": 12,
        "since Monday": 108,
        "2026-12-31": 36,
    }
    for typed, length in hours.items():
        assert read_period(typed, friday_noon, ZONES[1]).since == friday_noon - timedelta(hours=length), typed
    assert read_period("yesterday", friday_noon, ZONES[1]).until == friday_noon - timedelta(hours=12)
    for typed in ["0d", "91d", "999999 months", "2030-01-01", "0001-01-01", "soon"]:
        with pytest.raises(Problem):
            read_period(typed, friday_noon, ZONES[1])
