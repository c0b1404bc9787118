"""A workspace's models, its budget and what it has spent."""

from api.panel.context import PageContext
from api.panel.layout import WORKSPACE, Action, Custom, Facts, Page, Table, unlocked
from api.panel.rest import Record
from models.providers.tables import Purpose

_SELECTION = f"{WORKSPACE}/models/{{purpose}}"
_BUDGET = f"{WORKSPACE}/budget"
PRICES = "figures.prices.value.input figures.prices.value.output figures.context_window.value"

VERIFY = Action(
    "POST",
    f"{WORKSPACE}/charges/{{charge_id}}/verify",
    "Enter the real charge",
    label="Enter the real charge",
    about="It replaces the reserve or the estimate in every budget. Enter 0 if nothing was charged.",
    when=lambda charge: charge["state"] in ("unknown", "estimated"),
)
_SELECT = Action("PUT", _SELECTION, "Select a model", label="Select")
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
    f"purpose model provider thinking {PRICES} from_settings",
    about="Where none is selected, the chat model stands in.",
    row_actions=[_SELECT, _DESELECT],
)


async def _every_purpose(visit: PageContext) -> Record:
    selected = {each["purpose"]: each for each in await visit.items(_SELECTIONS.path)}
    return {"table": _SELECTIONS, "rows": [selected.get(each, {"purpose": each.value}) for each in Purpose]}


async def _usage(visit: PageContext) -> Record:
    month = visit.query.get("month", "").strip()
    return await visit.get(f"{WORKSPACE}/usage", **{"month": month} if month else {})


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
                    )
                ],
            ),
        ],
        menu="Workspace",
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
                limit=25,
                row_actions=[VERIFY],
                empty="No model has been called yet.",
            ),
        ],
        menu="Workspace",
    ),
]
