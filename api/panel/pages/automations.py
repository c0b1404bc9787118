"""A workspace's schedules and subscriptions, and each time that they were due."""

from api.panel.layout import WORKSPACE, Action, Facts, Page, Table, switch
from api.panel.rest import Record

_EVERY = f"{WORKSPACE}/automations"
_ONE = f"{_EVERY}/{{automation_id}}"
_ASKS = "Its owner gets a card in Telegram, and nothing changes until they approve."


def _as_request(automation: Record) -> Record:
    """An approved plan, in the shape in which it would be asked for."""
    plan, when = automation["plan"], automation["plan"]["when"]
    if when is None:
        return {"plan": {"repo": plan["repository"], "events": plan["events"]}}
    timing = {
        "time": when["time"][:5],
        "timezone": when["zone"],
        "day": when["day"] if when["repeat"] == "monthly" else None,
        "dollars_per_run": plan["per_run"],
        "dollars_per_month": plan["per_month"],
    }
    return {"plan": plan | when | timing}


def _without_leftovers(body: Record) -> Record:
    """The form comes filled with the old weekdays and date, which would overrule a new repeat or delay."""
    plan = dict(body["plan"])
    if plan.get("repeat") != "weekly":
        plan.pop("weekdays", None)
    if plan.get("in_minutes"):
        plan.pop("date", None)
    return {**body, "plan": plan}


def _edit(kind: str, *, is_timed: bool) -> Action:
    return Action(
        "PUT",
        _ONE,
        f"Propose a change to this {kind}",
        label="Edit",
        about=_ASKS,
        variant=f"{kind.title()}Request",
        initial=_as_request,
        amend=_without_leftovers,
        when=lambda it: bool(it["plan"]["when"]) == is_timed,
    )


_RUNNING = [
    _edit("schedule", is_timed=True),
    _edit("subscription", is_timed=False),
    Action(
        "POST",
        f"{_ONE}/run",
        "Run this automation now",
        label="Run now",
        when=lambda it: bool(it["plan"]["when"]),
    ),
    *switch(_ONE, "paused", "Pause this automation", "Resume this automation"),
    Action(
        "DELETE",
        _ONE,
        "Delete this automation",
        label="Delete",
        warning="It never runs again, and its history goes with it.",
        leaves=_EVERY,
    ),
]

PAGES = [
    Page(
        _EVERY,
        "Automations",
        [
            Table(
                "",
                _EVERY,
                "summary user_id chat_id next_at paused missed blocked",
                link=_ONE,
                empty="None yet. Tell the bot “post a recap every Friday at 17:00”, or propose one here.",
                actions=[
                    Action("POST", _EVERY, "Propose a schedule", about=_ASKS, variant="ScheduleRequest"),
                    Action(
                        "POST", _EVERY, "Propose a subscription", about=_ASKS, variant="SubscriptionRequest"
                    ),
                ],
            )
        ],
        menu="Workspace",
    ),
    Page(
        _ONE,
        "Automation",
        [
            Facts(
                "Plan", _ONE, "summary code user_id chat_id next_at paused missed blocked", actions=_RUNNING
            ),
            Table(
                "Occurrences", f"{_ONE}/occurrences", "due_at state cause by_hand ended_at", empty="None yet."
            ),
        ],
    ),
]
