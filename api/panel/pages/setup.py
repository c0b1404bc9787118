"""The guided set-up. It keeps no progress of its own: each step is done when what it makes exists."""

import asyncio
import contextlib
from collections.abc import Sequence

from api.panel.actions import open_form
from api.panel.context import PageContext
from api.panel.layout import WORKSPACE, Action, Custom, Page
from api.panel.pages.deployment import CREATE_APP, ENTER_BOT
from api.panel.pages.team import ADD_REPOSITORY, ENTER_TOKEN, OWNER_LINK
from api.panel.rest import Place, Record, Refusal, Rest, fill

_SETUP = f"{WORKSPACE}/setup"
_CHAT_MODEL = f"{WORKSPACE}/models/chat"
_STEPS = {
    "bot": "Telegram bot",
    "model": "Model",
    "github": "GitHub",
    "owner": "Owner",
    "activate": "Activate",
}


async def _add_and_discover(rest: Rest, _: Place, body: Record) -> Record:
    provider = await rest.send("POST", "/providers", body)
    with contextlib.suppress(Refusal):  # some list no models, and the test call says what else is wrong
        await rest.send("POST", fill("/providers/{id}/discover", {"id": provider["id"]}))
    return provider


async def _test_and_select(rest: Rest, place: Place, body: Record) -> Record:
    path = fill("/providers/{id}", {"id": body.get("provider_id", "")})
    if (await rest.get(path))["owned"]:
        trial = await rest.send("POST", f"{path}/test", {"model": body.get("model", "")})
        if not trial["ok"]:
            raise Refusal(422, trial["detail"], {"model": trial["detail"]})
    return await rest.send("PUT", fill(_CHAT_MODEL, place), body)


_ADD_PROVIDER = Action(
    "POST",
    "/providers",
    "Connect a provider",
    about="Any OpenAI-compatible API, such as https://api.openai.com/v1. Its models are discovered.",
    only="name base_url api_key",
    instead=_add_and_discover,
)
_CHOOSE_MODEL = Action(
    "PUT",
    f"{WORKSPACE}/models/{{purpose}}",
    "Test and use this model",
    about="RepoDesk makes one call of a few tokens, and selects the model only if it answers.",
    only="provider_id model",
    instead=_test_and_select,
)
_ACTIVATE = Action("POST", f"{WORKSPACE}/activation", "Activate", about="Everything is in place.")


async def landing(visit: PageContext) -> str:
    if not visit.workspace:
        return visit.url("/workspaces")
    return visit.url(WORKSPACE if (await visit.get("/bot"))["has_token"] else _SETUP)


async def _load(visit: PageContext) -> Record:
    bot, activation, model = await asyncio.gather(
        visit.get("/bot"), visit.get(f"{WORKSPACE}/activation"), visit.find(_CHAT_MODEL)
    )
    repositories = await visit.items(f"{WORKSPACE}/repositories")
    lacks = {check["name"]: check["lacks"] for check in activation["checks"] if check["lacks"]}
    activated = activation["active"] and await visit.items(f"{WORKSPACE}/audit", action="workspace.activated")
    made: Record = {
        "bot": bot if "bot" not in lacks else None,
        "model": model,
        "github": repositories and repositories[0],
        "owner": "owner" not in lacks,
        "activate": activated,
    }
    # GitHub can wait, so whoever has gone past it is not sent back.
    unfinished = (name for name in _STEPS if not made[name] and not (name == "github" and made["owner"]))
    step = visit.query.get("step", "")
    step = step if step in _STEPS else next(unfinished, "activate")
    locked = isinstance(made[step], dict) and made[step].get("from_settings")
    row = {"purpose": "chat", "version": activation["version"] if step == "activate" else 0}
    actions = [] if locked else await _actions(visit, step, made, lacks)
    forms = [await open_form(visit, each, visit.carried(each, row)) for each in actions]
    lacking = (
        lacks.values()
        if step == "activate"
        else [lacks["bot"]]
        if bot["has_token"] and "bot" in lacks
        else []
    )
    return {"steps": _STEPS, "step": step, "made": made, "forms": forms, "lacking": lacking, "locked": locked}


async def _actions(visit: PageContext, step: str, made: Record, lacks: Record) -> Sequence[Action]:
    manages = visit.session["operator"]["manages_deployment"]
    match step:
        case "bot":
            return [ENTER_BOT] if manages else []
        case "model":
            return [_CHOOSE_MODEL] if await visit.items("/providers") else [_ADD_PROVIDER]
        case "github" if await visit.find(f"{WORKSPACE}/github/token") or await visit.find("/github/app"):
            return [ADD_REPOSITORY]
        case "github":
            return [ENTER_TOKEN, CREATE_APP] if manages else [ENTER_TOKEN]
        case "owner":
            return [OWNER_LINK] if made["bot"] else []
    return [] if lacks or made["activate"] else [_ACTIVATE]


PAGES = [
    Page(_SETUP, "Set up RepoDesk", [Custom("setup.html", _load, [_ADD_PROVIDER, _CHOOSE_MODEL, _ACTIVATE])])
]
