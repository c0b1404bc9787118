"""A person's inbox: their settings for it, and the items in it."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from enum import StrEnum
from uuid import UUID
from zoneinfo import ZoneInfo

from sqlalchemy import ARRAY, UniqueConstraint, Uuid
from sqlmodel import Field

from models.rows import TenantRow, big, column, document
from models.telegram.types import Button

_LOGIN = re.compile(r"(?:(?:https?://)?[\w.-]+\.\w+/|@)?([a-z\d][\w-]{0,38})/?", re.IGNORECASE | re.ASCII)
_HOUR = r"(\d{1,2})(?:[:.]00)?\s*([ap]m)?"
_HOURS = re.compile(rf"{_HOUR}\s*(?:[-–—]|to|until|\s)\s*{_HOUR}", re.IGNORECASE | re.ASCII)


class InboxSettings(TenantRow, table=True):
    __tablename__ = "inbox_settings"
    __table_args__ = (UniqueConstraint("user_id", "workspace_id"),)

    user_id: int = big()
    login: str | None = None  # stated and never proved, so it only filters
    notices_since: datetime | None = None  # None while notices are off
    quiet_from: int = 22  # local hours; equal ones mean no quiet hours
    quiet_until: int = 8
    changed_at: datetime | None = None  # of the latest event that may concern them
    changed_ids: list[UUID] = column(ARRAY(Uuid), default_factory=list)  # the repositories to read again
    due_at: datetime | None = Field(default=None, index=True)  # when to look for something to tell them
    told: tuple[str, ...] = document(tuple[str, ...], default=())  # the keys of the items that they know of

    def end_of_quiet(self, moment: datetime, zone: str) -> datetime | None:
        """None unless `moment` is within the quiet hours."""
        here = moment.astimezone(ZoneInfo(zone))
        if (here.hour - self.quiet_from) % 24 >= (self.quiet_until - self.quiet_from) % 24:
            return None
        day = here.date() + timedelta(days=here.hour >= self.quiet_until)
        return datetime.combine(day, time(self.quiet_until), here.tzinfo)


class Reason(StrEnum):
    """Why an item waits for the person."""

    REVIEW = "review asked of you"
    CONFLICT = "your pull request has conflicts"
    RED = "your pull request fails its checks"
    SENT_BACK = "your pull request needs changes"
    APPROVED = "your pull request is approved"
    ASSIGNED = "assigned to you"
    CARD = "card to decide"
    TASK = "task waits for you"


@dataclass(frozen=True)
class InboxItem:
    reason: Reason
    title: str
    since: datetime
    buttons: tuple[Button, ...] = ()
    name: str = ""  # such as "acme/shop#4"; empty for a card or a task
    url: str = ""
    key: str = ""  # begins with its repository's id, if any, and changes when there is news to tell


def parse_login(text: str) -> str | None:
    """From a login, a mention or a profile's address."""
    found = _LOGIN.fullmatch(text.strip().strip("`'\"“”"))
    return found[1] if found else None


def parse_quiet_hours(text: str) -> tuple[int, int] | None:
    """From "22-8", "22:00 to 08:00" or "10pm-8am"."""
    if not (found := _HOURS.fullmatch(text.strip())):
        return None
    hours = []
    for digits, half in (found.group(1, 2), found.group(3, 4)):
        if int(digits) > (12 if half else 24):
            return None
        hours.append(int(digits) % 12 + 12 * (half.lower() == "pm") if half else int(digits) % 24)
    return hours[0], hours[1]
