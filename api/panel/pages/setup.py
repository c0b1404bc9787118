"""The guided set-up. It keeps no progress of its own: each step is done when what it makes exists."""

import asyncio
from collections.abc import Sequence

from api.panel.actions import Form, open_form
from api.panel.context import Button, PageContext
from api.panel.layout import WORKSPACE, Action, Custom, Page
from api.panel.pages.deployment import CREATE_APP, ENTER_BOT, RESUME
from api.panel.pages.providers import CHECKED, EDIT_PROVIDER
from api.panel.pages.spending import OVERRIDE, advice_on_selection, try_and_select
from api.panel.pages.team import ADD_REPOSITORY, ENTER_TOKEN, OWNER_LINK, REMOVE_REPOSITORY
from api.panel.rest import Place, Record, Rest

_SETUP = f"{WORKSPACE}/setup"
_CHAT_MODEL = f"{WORKSPACE}/models/chat"
_STEPS = {
    "bot": "Telegram bot",
    "model": "Model",
    "github": "GitHub",
    "owner": "Owner",
    "activate": "Activate",
}


_ADD_PROVIDER = Action(
    "POST",
    "/providers",
    "Connect a provider",
    about="Choose a preset, or give a name and an address. RepoDesk tries the key, and lists the models.",
    only="preset name base_url api_key",
    fixed=CHECKED,
)
_CHOOSE_MODEL = Action(
    "PUT",
    f"{WORKSPACE}/models/{{purpose}}",
    "Test and use this model",
    about="RepoDesk makes one call of a few tokens, and selects the model only if it answers.",
    only="provider_id model",
    required="provider_id model",
    instead=try_and_select,
    confirm=advice_on_selection,
)
_PAUSED = (
    "Everything is paused, so no workspace takes requests. Whoever manages the deployment can resume it."
)


async def _is_active(_: Rest, __: Place, activation: Record) -> str | None:
    return None if activation["active"] else f"The workspace is ready, but not active. {_PAUSED}"


_ACTIVATE = Action(
    "POST", f"{WORKSPACE}/activation", "Activate", about="Everything is in place.", confirm=_is_active
)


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
    lacks |= {"deployment": _PAUSED} if activation["deployment_paused"] else {}
    activated = activation["active"] and await visit.items(f"{WORKSPACE}/audit", action="workspace.activated")
    made: Record = {
        "bot": bot if "bot" not in lacks else None,
        "model": model,
        "github": next((each for each in repositories if not each["trouble"]), None),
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
    if step == "model" and not model:
        await _suggest_a_model(visit, forms)
    lacking = (
        lacks.values()
        if step == "activate"
        else [lacks["bot"]]
        if bot["has_token"] and "bot" in lacks
        else []
    )
    corrections = [] if locked else await _corrections(visit, step, model, repositories, lacks)
    shown = {"forms": forms, "lacking": lacking, "locked": locked, "corrections": corrections}
    return {"steps": _STEPS, "step": step, "made": made, **shown}


async def _suggest_a_model(visit: PageContext, forms: Sequence[Form]) -> None:
    providers = await visit.items("/providers")
    for control in (control for form in forms for control in form.controls if control.name == "model"):
        if len(providers) == 1 and providers[0]["suggested_model"]:
            control.typed = [providers[0]["suggested_model"]]


async def _corrections(
    visit: PageContext, step: str, model: Record, repositories: Sequence[Record], lacks: Record
) -> list[tuple[str, list[Button]]]:
    """What the step has made so far, each with the buttons that correct it."""
    found: list[tuple[str, Action, Record]] = []
    providers = await visit.all_items("/providers")
    if step == "model" and providers:
        found += [(f"{each['name']}, at {each['base_url']}", EDIT_PROVIDER, each) for each in providers]
        found.append(("Another provider", _ADD_PROVIDER, {}))
    if step == "github":
        found += [(each["full_name"], REMOVE_REPOSITORY, each) for each in repositories]
        if token := await visit.find(f"{WORKSPACE}/github/token"):
            found.append((f"The token of {token['login']}", ENTER_TOKEN, token))
    if step in ("model", "activate") and "prices" in lacks:
        owned = any(each["owned"] and each["id"] == model["provider_id"] for each in providers)
        found.append((f"{model['model']} has no known price", OVERRIDE, {**model, "owned": owned}))
    if step == "activate" and "deployment" in lacks and visit.manages:
        found.append(("The deployment", RESUME, await visit.get("/deployment")))
    return [(name, visit.buttons([action], row)) for name, action, row in found]


async def _actions(visit: PageContext, step: str, made: Record, lacks: Record) -> Sequence[Action]:
    match step:
        case "bot":
            return [ENTER_BOT] if visit.manages else []
        case "model":
            return [_CHOOSE_MODEL] if await visit.items("/providers") else [_ADD_PROVIDER]
        case "github" if await visit.find(f"{WORKSPACE}/github/token") or await visit.find("/github/app"):
            return [ADD_REPOSITORY]
        case "github":
            return [ENTER_TOKEN, CREATE_APP] if visit.manages else [ENTER_TOKEN]
        case "owner":
            return [OWNER_LINK] if made["bot"] else []
    return [] if lacks or made["activate"] else [_ACTIVATE]


PAGES = [
    Page(_SETUP, "Set up RepoDesk", [Custom("setup.html", _load, [_ADD_PROVIDER, _CHOOSE_MODEL, _ACTIVATE])])
]
