"""A workspace's schedules and subscriptions, and each time that they were due."""

from api.panel.layout import WORKSPACE, Action, Facts, Page, Table, switch

_EVERY = f"{WORKSPACE}/automations"
_ONE = f"{_EVERY}/{{automation_id}}"
_ASKS = "Its owner gets a card in Telegram, and nothing changes until they approve."

_RUNNING = [
    Action(
        "POST", f"{_ONE}/run", "Run this automation now", label="Run now", when=lambda it: bool(it["next_at"])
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
                "summary user_id chat_id next_at paused blocked",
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
            Facts("Plan", _ONE, "summary code user_id chat_id next_at paused blocked", actions=_RUNNING),
            Table(
                "Occurrences", f"{_ONE}/occurrences", "due_at state cause by_hand ended_at", empty="None yet."
            ),
        ],
    ),
]
