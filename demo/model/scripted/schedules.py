"""Reminders, schedules and subscriptions, from the usual English ways to ask for them."""

from __future__ import annotations

import re
from datetime import date, timedelta

from demo.model.calls import Json
from demo.model.findings import after_proposal
from demo.model.scripted.request import Request
from demo.model.steps import Step, Use

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = rf"(?:{'|'.join(_DAYS)})"
_EVERY = re.compile(
    rf"\b(?:(?:every|each) (?:weekday|day|morning|evening|{_DAY}(?:(?:,? and |, ){_DAY})*)"
    r"|on weekdays|daily)\b",
    re.I,
)
_ON = re.compile(rf"\b(?:today|tomorrow|(?:on |next ){_DAY})\b", re.I)
_AT = re.compile(r"\bat (?:noon|(\d{1,2})(?:[:.](\d\d))? ?(am|pm)?)\b", re.I)
_IN = re.compile(r"\bin (\d{1,5}|an?) (minute|min|hour|day)s?\b", re.I)
_ZONE = re.compile(r"(?<!\S)(?:(UTC|[A-Z][a-z]+/[A-Za-z_]+)|((?:[A-Z][a-z]+ ){1,2})time)\b")
_REMIND = r"\b(?:please )?remind (?:me|us)\b"
_MINUTES = {"minute": 1, "min": 1, "hour": 60, "day": 24 * 60}
_EVENTS = {
    "failed_checks": r"(check|ci|build|test)s?\b.*\b(fail|red|break)|(fail\w*|red) (check|ci|build|test)",
    "review_requests": r"review requests?|review is (asked|requested)",
    "releases": r"release",
    "new_issues": r"new issue|issue is opened",
}
_HOW = "I am a scripted model and cannot tell when. Try “tomorrow at 10:00” or “every weekday at 9”."


def propose(request: Request) -> Step | None:
    if events := _events(request):
        return after_proposal(request.call, "the subscription") or Use(
            "propose_subscription", repo=request.repo, events=events
        )
    is_repeated = _EVERY.match(request.words) or (_EVERY.search(request.words) and _AT.search(request.words))
    if not (is_repeated or request.find(r"^(?:[^:?]|:\d)*" + _REMIND)):
        return None
    if not (_AT.search(request.words) or _IN.search(request.words)):
        return _HOW
    if request.call.step == 0:
        return Use("list_automations")  # for the person's date and time zone
    if request.call.step == 1 and not request.error:
        return Use("propose_automation", **_what(request), **_when(request))
    return after_proposal(request.call, "the schedule")


def _events(request: Request) -> list[str]:
    wanted = request.find(
        r"^\W*(?:please )?(?:(?:tell|notify|alert) (?:me|us|this \w+) (?:when|about|of)|post|subscribe)\b"
    )
    events = [event for event, words in _EVENTS.items() if wanted and request.find(words)]
    on_pulls = request.find(r"\b(pull requests?|prs?)\b")
    return ["failed_pull_checks" if on_pulls and event == "failed_checks" else event for event in events]


def _what(request: Request) -> Json:
    text = request.words
    for when in (_EVERY, _ON, _AT, _IN, _ZONE):
        text = when.sub("", text, count=1)
    text, reminders = re.subn(rf"(?i){_REMIND}[\s,:]*(?:(?:to|about|that|of)\b)?", "", text, count=1)
    text = " ".join(text.split()).strip(" ,.:")
    if reminders:
        return {"task": "reminder", "text": text[:1].upper() + text[1:] or "You asked for a reminder."}
    return {"task": "recap" if re.search(r"(?i)\brecap", text) else "prompt", "text": text}


def _when(request: Request) -> Json:
    words, clock = request.words, request.result.partition("\n")[0]
    when: Json = {"repeat": "once"}
    if zone := _ZONE.search(words):
        when["timezone"] = (zone[1] or zone[2]).strip()
    elif "Time zone: not set" in clock:
        when["timezone"] = "UTC"  # the card shows it
    if at := _AT.search(words):
        hour = int(at[1] or 12)
        hour = hour % 12 + 12 * (at[3].lower() == "pm") if at[3] else hour
        when["time"] = f"{hour:02}:{at[2] or '00'}"
    if every := _EVERY.search(words):
        said = every[0].lower()
        days = _DAYS[:5] if "weekday" in said else [day for day in _DAYS if day in said]
        return when | {"repeat": "weekly" if days else "daily", "weekdays": [day[:3] for day in days]}
    if delay := _IN.search(words):
        minutes = (int(delay[1]) if delay[1].isdigit() else 1) * _MINUTES[delay[2].lower()]
        if not at:
            return when | {"in_minutes": minutes}
        return when | {"date": str(_today(clock) + timedelta(minutes=minutes))}
    if on := _ON.search(words):
        today, day = _today(clock), on[0].lower().split()[-1]
        ahead = (_DAYS.index(day) - today.weekday() - 1) % 7 + 1 if day in _DAYS else int(day == "tomorrow")
        when["date"] = str(today + timedelta(days=ahead))
    return when


def _today(clock: str) -> date:
    """From "It is Tue 29 Dec 2026, 07:30 UTC."."""
    day, month, year = clock.replace(",", "").split()[3:6]
    return date(int(year), "JanFebMarAprMayJunJulAugSepOctNovDec".index(month) // 3 + 1, int(day))
