"""How a model or an operator asks for an automation, and how operators see one."""

import datetime as dt
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field

from models.automations.recurrence import Recurrence, Repeat, Weekday, local
from models.automations.tables import Block, OccurrenceState, Plan, Task, Topic
from models.failures import Invalid
from models.resources import Input, UserId, Version, View
from models.text.short_codes import as_code
from models.workspaces.views import Lowered

_YEAR = 366 * 24 * 60
_FURTHEST = dt.timedelta(days=3660)
AnyWeekday = Annotated[
    Weekday, BeforeValidator(lambda day: day.strip().lower()[:3] if isinstance(day, str) else day)
]
Money = Annotated[float, Field(ge=0, le=10**6)]
Printable = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]


class ScheduleRequest(Input):
    task: Annotated[Literal["recap", "prompt", "skill", "reminder"], Lowered] = Field(
        description="What to do"
    )
    text: str = Field("", max_length=2000, description="The prompt, the skill's input or the reminder")
    skill: Printable | None = Field(None, description="The skill's name")
    repeat: Annotated[Literal["once", "daily", "weekly", "monthly"], Lowered] = Field(description="How often")
    time: str | None = Field(None, pattern=r"^([01]?[0-9]|2[0-3]):[0-5][0-9](:00)?$", description="HH:MM")
    weekdays: tuple[AnyWeekday, ...] = Field((), description="For weekly")
    day: int | None = Field(None, ge=1, le=31, description="For monthly; 31 is always the last")
    date: dt.date | None = Field(None, description="For once; leave out for the next such time")
    in_minutes: int | None = Field(None, ge=1, le=_YEAR, description="For once, instead of a time")
    timezone: Printable | None = Field(None, description="Only if the person named a zone or a city")
    silent_when_empty: bool = Field(False, description="Post no recap of a period with nothing in it")
    dollars_per_run: Money | None = Field(None, description="Spending limit")
    dollars_per_month: Money | None = Field(None, description="Spending limit")

    def plan(self, zone: str, moment: dt.datetime) -> Plan:
        task = Task(self.task)
        if task in (Task.PROMPT, Task.REMINDER) and not self.text:
            raise Invalid("text", f"A {task} needs its text.")
        if task is Task.SKILL and not self.skill:
            raise Invalid("skill", "Name the skill.")
        when = self._once(zone, moment) if self.repeat == "once" else self._repeating(zone)
        if when.after(moment) is None:
            raise Invalid(
                "time", f"That time has passed, or the clocks skip it. It is {local(moment, zone)}."
            )
        return Plan(
            task=task,
            text=self.text,
            skill=as_code(self.skill or "") if task is Task.SKILL else "",
            when=when,
            silent_when_empty=self.silent_when_empty and task is Task.RECAP,
            per_run=_exact(self.dollars_per_run) if task.uses_model else None,
            per_month=_exact(self.dollars_per_month) if task.uses_model else None,
        )

    def _repeating(self, zone: str) -> Recurrence:
        if self.repeat == "monthly":
            if self.day is None:
                raise Invalid("day", "A monthly schedule needs its day of the month.")
            return Recurrence(repeat=Repeat.MONTHLY, time=self._time(), zone=zone, day=self.day)
        if self.repeat == "weekly" and not self.weekdays:
            raise Invalid("weekdays", "A weekly schedule needs at least one weekday.")
        weekdays = tuple(day for day in Weekday if day in self.weekdays)
        repeat = Repeat.WEEKLY if weekdays else Repeat.DAILY
        return Recurrence(repeat=repeat, time=self._time(), zone=zone, weekdays=weekdays)

    def _once(self, zone: str, moment: dt.datetime) -> Recurrence:
        if self.date:
            if abs(self.date - moment.date()) > _FURTHEST:
                raise Invalid("date", "That date is more than ten years away.")
            return Recurrence(repeat=Repeat.ONCE, time=self._time(), zone=zone, date=self.date)
        if self.in_minutes:
            instant = moment + dt.timedelta(minutes=self.in_minutes)
        else:
            instant = next(self._repeating(zone).upcoming(moment))
        if instant.astimezone(ZoneInfo(zone)).fold:  # as a local time, it would mean the hour before
            zone = "UTC"
        wall = instant.astimezone(ZoneInfo(zone))
        return Recurrence(
            repeat=Repeat.ONCE, time=wall.time().replace(microsecond=0), zone=zone, date=wall.date()
        )

    def _time(self) -> dt.time:
        if self.time is None:
            raise Invalid("time", "Give the time of day, as HH:MM.")
        hour, minute, *_ = self.time.split(":")
        return dt.time(int(hour), int(minute))


def _exact(dollars: float | None) -> Decimal | None:
    return None if dollars is None else Decimal(f"{abs(dollars):.6f}")


class SubscriptionRequest(Input):
    repo: Printable = Field(description="owner/name")
    events: tuple[Annotated[Topic, Lowered], ...] = Field(min_length=1, description="What to post")


class NewAutomation(Input):
    user_id: UserId = Field(description="The member who will own it, and who has to approve it.")
    chat_id: int | None = Field(
        None, gt=-(2**53), lt=0, description="A linked group. Null is their private chat."
    )
    topic_id: int = Field(0, ge=0, lt=2**31)
    plan: ScheduleRequest | SubscriptionRequest


class NewPlan(Input):
    version: Version
    plan: ScheduleRequest | SubscriptionRequest


class Pausing(Input):
    version: Version
    paused: bool


class ProposalView(View):
    """Nothing changes until the owner approves the card."""

    plan: Plan
    upcoming: tuple[dt.datetime, ...]
    approval_id: UUID | None = Field(None, description="The approval says whether its card has arrived.")


class AutomationView(View):
    id: UUID
    code: str
    user_id: int
    chat_id: int
    topic_id: int
    plan: Plan
    summary: str
    paused: bool
    missed: bool = Field(description="It missed its time, and has not run since.")
    blocked: Block | None
    can_run: bool = Field(False, description="Whether it could be run right now.")
    can_resume: bool = Field(False, description="Whether it is paused, and has a time still to come.")
    next_at: dt.datetime | None
    version: int
    created_at: dt.datetime


class OccurrenceView(View):
    """Its workflow's id is `occurrence-` and its own."""

    id: UUID
    state: OccurrenceState
    cause: str | None
    due_at: dt.datetime
    by_hand: bool
    since: dt.datetime | None
    until: dt.datetime | None
    ended_at: dt.datetime | None
