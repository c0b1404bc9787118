"""The first page: what needs a person, then how the workspace is doing."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from api.panel.context import HOME, PageContext
from api.panel.formatting import money, span
from api.panel.layout import WORKSPACE, Custom, Page, Table
from api.panel.rest import Record
from models.oversight.overview import Need

# What each need says, what to do about it, and where.
_NEEDS = {
    Need.NO_WORKER: ("No worker is running", "Requests wait until one starts.", "/operator/logs"),
    Need.PAUSED: ("The deployment is paused", "No workspace takes requests.", "/deployment"),
    Need.UNCERTAIN_EFFECTS: (
        "{count} uncertain effect{s} in “{workspace}”",
        "Nothing is repeated until someone has looked.",
        "/workspaces/{workspace}/effects?state=unknown",
    ),
    Need.PARKED_UPDATES: ("{count} parked update{s}", "Retry or discard.", "/deployment"),
    Need.MISSED_SCHEDULES: (
        "{count} missed schedule{s} in “{workspace}”",
        "Within the last day.",
        "/workspaces/{workspace}/automations",
    ),
    Need.BUDGET: (
        "{count}% of the monthly budget of “{workspace}” is used",
        "Paid requests stop at 100%.",
        "/workspaces/{workspace}/models",
    ),
}


@dataclass(frozen=True)
class Bar:
    day: str
    share: float  # of the tallest
    text: str


@dataclass(frozen=True)
class Chart:
    title: str
    bars: Sequence[Bar]
    highest: str


def _chart(title: str, days: Sequence[Record], name: str, say: Callable[[float], str]) -> Chart:
    values = [float(day[name] or 0) for day in days]
    bars = [
        Bar(day["day"], value / (max(values) or 1), say(value))
        for day, value in zip(days, values, strict=True)
    ]
    return Chart(title, bars, say(max(values)))


def _concern(concern: Record) -> list[str]:
    title, advice, path = (
        part.format(**concern, s="" if concern["count"] == 1 else "s") for part in _NEEDS[concern["need"]]
    )
    return [title, advice, HOME + path]


async def _load(visit: PageContext) -> Record:
    overview, activity = await asyncio.gather(visit.get("/overview"), visit.get(f"{WORKSPACE}/activity"))
    concerns, setup = [_concern(each) for each in overview["concerns"]], visit.url(f"{WORKSPACE}/setup")
    if activity["lacks"]:
        concerns.insert(
            0, ["Set-up is not finished", f"Still needed: {', '.join(activity['lacks'])}.", setup]
        )
    elif visit.workspace["paused"]:
        concerns.insert(0, ["This workspace is paused", "It takes no requests.", setup])
    charts = [
        _chart("Requests", activity["days"], "requests", "{:,.0f}".format),
        _chart("Median time to answer", activity["days"], "seconds", span),
        _chart("Spend", activity["days"], "spent", money),
    ]
    return {**activity, "concerns": concerns, "workers": overview["workers"], "charts": charts}


_FAILURES = Table(
    "Recent failures",
    f"{WORKSPACE}/runs",
    "created_at state cause user_id chat_id",
    query={"state": "failed"},
    limit=5,
    link=f"{WORKSPACE}/runs/{{run_id}}",
    empty="No request has failed.",
)

PAGES = [Page(WORKSPACE, "Overview", [Custom("overview.html", _load), _FAILURES], menu="Work", live=True)]
