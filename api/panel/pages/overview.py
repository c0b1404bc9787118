"""The first page: what needs a person, then how the workspace is doing."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from api.panel.context import HOME, Button, PageContext
from api.panel.formatting import span, spend
from api.panel.layout import WORKSPACE, Action, Custom, Page, Table
from api.panel.rest import Record
from models.conditions import ConditionKind
from models.oversight.overview import Need

_DISMISS = Action("POST", "/conditions/{condition_id}/dismiss", "Dismiss this condition", label="Dismiss")
# Where a condition is put right. One that is not listed leads to the log.
_PAGES = {
    ConditionKind.BOT_TOKEN: "/deployment",
    ConditionKind.PROVIDER_KEY: "/providers/{subject}",
    ConditionKind.PROVIDER_CREDIT: "/providers/{subject}",
    ConditionKind.PROVIDER_UNAVAILABLE: "/providers/{subject}",
    ConditionKind.BUDGET: "/workspaces/{workspace}/models",
    ConditionKind.GITHUB_TOKEN: "/workspaces/{workspace}/repositories",
    ConditionKind.RATE_LIMIT: "/workspaces/{workspace}/repositories",
    ConditionKind.LOST_REPOSITORY: "/workspaces/{workspace}/repositories",
    ConditionKind.PARKED_WORK: "/workspaces/{workspace}/repositories",
    ConditionKind.FAILING_SCHEDULE: "/workspaces/{workspace}/automations/{subject}",
}
# What each need says, what to do about it, and where. The other needs are conditions too, and shown as those.
_NEEDS = {
    Need.PAUSED: ("The deployment is paused", "No workspace takes requests.", "/deployment"),
    Need.UNCERTAIN_EFFECTS: (
        "{count} uncertain effect{s} in “{workspace}”",
        "Nothing is repeated until someone has looked.",
        "/workspaces/{workspace}/effects?state=unknown",
    ),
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
class Item:
    """One line of what needs a person."""

    title: str
    advice: str
    url: str
    is_urgent: bool = False
    buttons: Sequence[Button] = ()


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


def _chart(title: str, days: Sequence[Record], name: str, say: Callable[[Record], str]) -> Chart:
    values = [float(day[name] or 0) for day in days]
    bars = [
        Bar(day["day"], value / (max(values) or 1), say(day)) for day, value in zip(days, values, strict=True)
    ]
    highest = max(days, key=lambda day: (float(day[name] or 0), day["unpriced_calls"]))
    return Chart(title, bars, say(highest))


def _concern(concern: Record) -> Item:
    title, advice, path = (
        part.format(**concern, s="" if concern["count"] == 1 else "s") for part in _NEEDS[concern["need"]]
    )
    return Item(title, advice, HOME + path)


def _condition(visit: PageContext, condition: Record) -> Item:
    path, slug = _PAGES.get(condition["kind"], "/operator/logs"), condition["workspace"]
    path = "/deployment" if "{workspace}" in path and not slug else path.format_map(condition)
    is_yours, is_elsewhere = condition["is_yours"], slug not in (None, visit.workspace["slug"])
    return Item(
        title=f"In “{slug}”: " * is_elsewhere + condition["text"],
        advice=condition["fix"] if is_yours else "Another operator has to put this right.",
        url=visit.url(path if is_yours else WORKSPACE),
        is_urgent=condition["stops_requests"],
        buttons=visit.buttons([_DISMISS], condition) if is_yours else (),
    )


async def _load(visit: PageContext) -> Record:
    overview, activity = await asyncio.gather(visit.get("/overview"), visit.get(f"{WORKSPACE}/activity"))
    concerns = [_condition(visit, each) for each in overview["conditions"] if not each["dismissed_at"]]
    dismissed = [_condition(visit, each) for each in overview["conditions"] if each["dismissed_at"]]
    setup, days = visit.url(f"{WORKSPACE}/setup"), activity["days"]
    if activity["lacks"]:
        concerns.append(
            Item("Set-up is not finished", f"Still needed: {', '.join(activity['lacks'])}.", setup)
        )
    elif visit.workspace["paused"]:
        concerns.append(Item("This workspace is paused", "It takes no requests.", setup))
    concerns += [_concern(each) for each in overview["concerns"] if each["need"] in _NEEDS]
    charts = [
        _chart("Requests", days, "requests", lambda day: f"{day['requests']:,}"),
        _chart(
            "Median time to answer",
            days,
            "seconds",
            lambda day: span(day["seconds"]) if day["seconds"] else "none",
        ),
        _chart("Spend", days, "spent", lambda day: spend(day["spent"], day["unpriced_calls"])),
    ]
    workers = overview["workers"]
    return {**activity, "concerns": concerns, "dismissed": dismissed, "workers": workers, "charts": charts}


_FAILURES = Table(
    "Recent failures",
    f"{WORKSPACE}/runs",
    "created_at state cause user_id chat_id",
    query={"state": "failed"},
    limit=5,
    link=f"{WORKSPACE}/runs/{{run_id}}",
    empty="No request has failed.",
)

PAGES = [
    Page(
        WORKSPACE,
        "Overview",
        [Custom("overview.html", _load, [_DISMISS]), _FAILURES],
        menu="Overview",
        live=True,
    )
]
