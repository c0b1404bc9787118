"""Each condition in plain words: what is wrong, what to do, and what is said when it ends."""

from typing import NamedTuple

from models.conditions import AlertEvent, Condition, ConditionKind
from models.workspaces.tables import Workspace


class Wording(NamedTuple):
    began: str
    fix: str
    ended: str


_WORDINGS = {
    ConditionKind.BOT_TOKEN: Wording(
        "Telegram refuses the bot's token, so no message comes in or goes out.",
        "Copy the token from @BotFather into TELEGRAM_BOT_TOKEN, or into the panel if it was entered there.",
        "Telegram accepts the bot's token again.",
    ),
    ConditionKind.NO_WORKER: Wording(
        "No worker is running, so nothing is answered.",
        "Start “repodesk serve” or “repodesk worker”.",
        "A worker is running again.",
    ),
    ConditionKind.PROVIDER_KEY: Wording(
        "The model provider {name} refuses its key.",
        "Enter a working key.",
        "The model provider {name} no longer refuses its key.",
    ),
    ConditionKind.PROVIDER_CREDIT: Wording(
        "The account at the model provider {name} has no credit left.",
        "Add credit there, or select another provider's model.",
        "The model provider {name} no longer reports spent credit.",
    ),
    ConditionKind.PROVIDER_UNAVAILABLE: Wording(
        "The model provider {name} is busy or cannot be reached.",
        "Requests wait for it, or use the fallback model. If it lasts, check its address and rate limit.",
        "The model provider {name} no longer turns calls away.",
    ),
    ConditionKind.BUDGET: Wording(
        "The budget is refusing requests.",
        "Raise or remove the budget, or give the model a price if it has none.",
        "The budget no longer refuses requests.",
    ),
    ConditionKind.GITHUB_TOKEN: Wording(
        "GitHub refuses {name}.",
        "Replace it with one that works.",
        "GitHub no longer refuses {name}.",
    ),
    ConditionKind.DISK: Wording(
        "The disk of {name} is nearly full.",
        "Free some space, or enlarge the disk.",
        "The disk of {name} has room again.",
    ),
    ConditionKind.RATE_LIMIT: Wording(
        "The rate limit of {name} is used up.",
        "Work that needs it goes on when the limit resets.",
        "The rate limit of {name} has reset.",
    ),
    ConditionKind.LOST_REPOSITORY: Wording(
        "The repository {name} cannot be reached on GitHub.",
        "Restore access and sync it, or disconnect it.",
        "The repository {name} is reachable again, or was disconnected.",
    ),
    ConditionKind.PARKED_WORK: Wording(
        "Work has failed and was set aside.",
        "Retry it in the panel. The log says where it failed.",
        "No {name} are parked any more.",
    ),
    ConditionKind.FAILING_SCHEDULE: Wording(
        "The automation {name} is failing.",
        "Remove the cause, or pause it.",
        "The automation {name} is no longer failing.",
    ),
    ConditionKind.OLD_BACKUP: Wording(
        "There is no recent backup.",
        "Put the cause right; it is tried again by itself. Or run “repodesk backup”.",
        "There is a recent backup again.",
    ),
    ConditionKind.TEMPORAL_REBUILT: Wording(
        "Temporal's file was damaged, and was replaced with an empty one.",
        "Open work restarts by itself. Check the disk, then dismiss this.",
        "Temporal's file has not been damaged again.",
    ),
    ConditionKind.MIRROR_REBUILT: Wording(
        "A repository's copy on {name} was damaged, and is fetched again.",
        "Nothing was lost. Check the disk, then dismiss this.",
        "No repository's copy on {name} has been damaged again.",
    ),
}


def what_is_wrong(condition: Condition) -> str:
    began = _WORDINGS[condition.kind].began.format(name=condition.name)
    return f"{began} {condition.detail}".strip()


def what_to_do(condition: Condition) -> str:
    return _WORDINGS[condition.kind].fix


def alert(condition: Condition, event: AlertEvent, workspace: Workspace | None) -> str:
    where = f" in “{workspace.name}”" if workspace else ""
    if event is AlertEvent.ENDED:
        return f"Resolved{where}: {_WORDINGS[condition.kind].ended.format(name=condition.name)}"
    return f"Alert{where}: {what_is_wrong(condition)} {what_to_do(condition)}"
