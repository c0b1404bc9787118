"""A workspace's schedules and subscriptions, and each time that they were due."""

import asyncio
from dataclasses import replace
from functools import partial

from api.panel import causes
from api.panel.context import PageContext
from api.panel.layout import WORKSPACE, Action, Facts, Page, Table, switch
from api.panel.rest import Place, Record, Refusal, Rest, fill

_EVERY = f"{WORKSPACE}/automations"
_ONE = f"{_EVERY}/{{automation_id}}"
_ASKS = "Its owner gets a card in Telegram, and nothing changes until they approve."
_CARD_POLLS, _POLL_SECONDS = 40, 0.25
# The API's own descriptions are written for the model.
_HINTS = {
    "text": "The prompt, the skill's input or the reminder. A recap needs none.",
    "skill": "Its name, if the task is a skill.",
    "weekdays": "If it repeats weekly.",
    "day": "Of the month, if it repeats monthly. 31 is always the last.",
    "date": "If it runs once, such as 2027-01-31. Empty is the next time that it is that late.",
    "in_minutes": "If it runs once, instead of a time.",
    "timezone": "A zone or a city. Empty is the group's, the owner's or the workspace's.",
    "repo": "As owner/name.",
    "topic_id": "The topic's number, in a group that has topics. 0 is General.",
}


async def _card_arrived(rest: Rest, place: Place, proposal: Record) -> str | None:
    path = fill(f"{WORKSPACE}/approvals/{{id}}", {**place, "id": proposal["approval_id"]})
    for _ in range(_CARD_POLLS):
        if (approval := await rest.get(path))["card"] != "pending":
            break
        await asyncio.sleep(_POLL_SECONDS)
    if approval["card"] in ("failed", "cancelled"):
        if approval["state"] == "pending":
            await rest.send("POST", f"{path}/reject")
        why = causes.explain(approval["card_cause"] or "delivery_withdrawn")
        raise Refusal(409, f"The card could not be sent, so nothing was set up or changed: {why}.")
    if approval["card"] != "sent":
        return (
            "Telegram has not confirmed the card yet. Nothing changes until its owner gets and approves it."
        )
    return None


async def _can_send_a_card(visit: PageContext) -> bool:
    activation = await visit.get(f"{WORKSPACE}/activation")
    is_paused = activation["paused"] or activation["deployment_paused"]
    return not is_paused and await visit.has_any(f"{WORKSPACE}/members")


async def _can_subscribe(visit: PageContext) -> bool:
    return await _can_send_a_card(visit) and await visit.has_any(f"{WORKSPACE}/repositories")


_propose = partial(
    Action,
    about=_ASKS,
    hints=_HINTS,
    offered=_can_send_a_card,
    confirm=_card_arrived,
    done="The card was sent. Nothing changes until its owner approves it.",
)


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
    plan = dict(body.get("plan", {}))
    if plan.get("repeat") != "weekly":
        plan.pop("weekdays", None)
    if plan.get("in_minutes"):
        plan.pop("date", None)
    return {**body, "plan": plan}


def _edit(kind: str, *, is_timed: bool) -> Action:
    return _propose(
        "PUT",
        _ONE,
        f"Propose a change to this {kind}",
        label="Edit",
        variant=f"{kind.title()}Request",
        initial=_as_request,
        amend=_without_leftovers,
        when=lambda it: bool(it["plan"]["when"]) == is_timed,
    )


_PAUSE, _RESUME = switch(_ONE, "paused", "Pause this automation", "Resume this automation")
_RUNNING = [
    _edit("schedule", is_timed=True),
    _edit("subscription", is_timed=False),
    Action(
        "POST",
        f"{_ONE}/run",
        "Run this automation now",
        label="Run now",
        when=lambda it: it["can_run"],
        done="It has been started. Its outcome appears under Occurrences.",
    ),
    replace(_PAUSE, when=lambda it: not it["paused"] and bool(it["next_at"] or not it["plan"]["when"])),
    replace(_RESUME, when=lambda it: it["can_resume"]),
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
                    _propose("POST", _EVERY, "Propose a schedule", variant="ScheduleRequest"),
                    _propose(
                        "POST",
                        _EVERY,
                        "Propose a subscription",
                        variant="SubscriptionRequest",
                        offered=_can_subscribe,
                    ),
                ],
            )
        ],
        menu="Assistant",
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
