"""A workspace's models, its budget and what it has spent."""

from api.panel.context import PageContext
from api.panel.layout import WORKSPACE, Action, Custom, Facts, Page, Table, has_any, unlocked
from api.panel.rest import Place, Record, Refusal, Rest, fill
from models.providers.budgets import month_of
from models.providers.tables import Purpose
from models.rows import now

_SELECTION = f"{WORKSPACE}/models/{{purpose}}"
_MODEL = "/providers/{provider_id}/models/{model}"
_BUDGET = f"{WORKSPACE}/budget"
PRICES = "figures.prices.value.input figures.prices.value.output figures.context_window.value"

VERIFY = Action(
    "POST",
    f"{WORKSPACE}/charges/{{charge_id}}/verify",
    "Enter the real charge",
    label="Enter the real charge",
    about="It replaces the reserve or the estimate in every budget. Enter 0 if nothing was charged.",
    when=lambda charge: (
        charge["state"] in ("unknown", "estimated")
        or (charge["state"] == "reported" and charge["amount"] is None)
    ),
)
OVERRIDE = Action(
    "PUT",
    f"{_MODEL}/override",
    "Override prices and limits",
    label="Set prices",
    about="Prices are for a million tokens. What you leave empty comes from the provider.",
    source=_MODEL,
    initial=lambda model: model.get("override") or {},
    when=lambda model: model.get("owned", False),
    hints={
        "currency": "Three letters, such as CNY. Empty is US dollars.",
        "per_dollar": "For another currency: how much of it one US dollar buys.",
        "tiers": 'Higher prices for long inputs, as JSON: [{"above": 200000, "input": 6, "output": 22}].',
    },
)


async def try_and_select(rest: Rest, place: Place, body: Record) -> Record:
    provider, advice = fill("/providers/{id}", {"id": body["provider_id"]}), ""
    if place.get("purpose", "").startswith(Purpose.TRANSCRIPTION):
        fault = await _belongs_elsewhere(rest, body["provider_id"], body["model"])
    else:
        trial = await rest.send("POST", f"{provider}/test", {"model": body["model"]})
        fault = "" if trial["ok"] else trial["detail"]
        advice = trial["detail"].removeprefix("The model answered.").strip()
    if fault:
        raise Refusal(422, fault, {"model": fault})
    return {**await rest.send("PUT", fill(_SELECTION, place), body), "advice": advice}


async def _belongs_elsewhere(rest: Rest, provider_id: str, model: str) -> str:
    """A warning if only other providers list this model. A speech model cannot be tested with a call."""
    listing = {}
    for provider in await rest.all_items("/providers"):
        if (await rest.get(fill(_MODEL, {"provider_id": provider["id"], "model": model})))["listed"]:
            listing[provider["id"]] = provider["name"]
    if not listing or provider_id in listing:
        return ""
    return f"That is a model of {' and '.join(listing.values())}, and this provider does not list it."


async def _is_priced(rest: Rest, place: Place, _: Record) -> str | None:
    checks = (await rest.get(fill(f"{WORKSPACE}/activation", place)))["checks"]
    lacks = next((check["lacks"] for check in checks if check["name"] == "prices"), None)
    return lacks and f"It is saved, but every request is refused for now. {lacks}"


async def advice_on_selection(rest: Rest, place: Place, selection: Record) -> str | None:
    advice = selection["advice"] and f"It is selected. {selection['advice']}"
    return await _is_priced(rest, place, selection) or advice or None


_SELECT = Action(
    "PUT",
    _SELECTION,
    "Select a model",
    label="Select",
    about="Except for transcription, RepoDesk first makes one call of a few tokens to see that it answers.",
    required="provider_id model",
    instead=try_and_select,
    confirm=advice_on_selection,
    offered=has_any("/providers"),
)
_DESELECT = Action(
    "DELETE",
    _SELECTION,
    "Deselect this model",
    label="Deselect",
    warning="The chat model stands in for the others. Without one, requests get a notice.",
    when=lambda selection: "model" in selection and unlocked(selection),
)
_SELECTIONS = Table(
    "Models",
    f"{WORKSPACE}/models",
    "purpose model provider figures.prices.value.input figures.prices.value.output from_settings",
    about="Where none is selected, the chat model stands in. A fallback answers if its model fails. "
    "Prices are for a million tokens.",
    row_actions=[_SELECT, OVERRIDE, _DESELECT],
)


def _with_thinking(selection: Record) -> str:
    return f"{selection['provider']}" + (f", thinking {level}" if (level := selection["thinking"]) else "")


async def _every_purpose(visit: PageContext) -> Record:
    owned = {provider["id"] for provider in await visit.all_items("/providers") if provider["owned"]}
    selected = {
        each["purpose"]: {**each, "owned": each["provider_id"] in owned, "provider": _with_thinking(each)}
        for each in await visit.items(_SELECTIONS.path)
    }
    return {"table": _SELECTIONS, "rows": [selected.get(each, {"purpose": each.value}) for each in Purpose]}


def _month(visit: PageContext) -> dict[str, str]:
    return {"month": visit.query.get("month", "").strip() or f"{month_of(now()):%Y-%m}"}


async def _usage(visit: PageContext) -> Record:
    return await visit.get(f"{WORKSPACE}/usage", **_month(visit))


PAGES = [
    Page(
        f"{WORKSPACE}/models",
        "Models and budget",
        [
            Custom("table.html", _every_purpose, _SELECTIONS.row_actions),
            Facts(
                "Budget",
                _BUDGET,
                "per_run per_month",
                about="With none set, spending is unlimited.",
                actions=[
                    Action(
                        "PUT",
                        _BUDGET,
                        "Change the budget",
                        about="In US dollars. Empty is unlimited, and 0 allows only free models.",
                        confirm=_is_priced,
                    )
                ],
            ),
        ],
        menu="Models",
    ),
    Page(
        f"{WORKSPACE}/usage",
        "Usage",
        [
            Custom("usage.html", _usage),
            Table(
                "Charges",
                f"{WORKSPACE}/charges",
                "created_at purpose terms.model state input_tokens output_tokens amount",
                filters="state",
                follows=_month,
                limit=25,
                row_actions=[VERIFY],
                empty="No model was called in this month.",
            ),
        ],
        menu="Models",
    ),
]
