"""Model providers: their addresses and keys, their models' prices, and who may use them."""

from collections.abc import Sequence

from api.panel.context import PageContext
from api.panel.layout import WORKSPACE, Action, Facts, Page, Table, unlocked
from api.panel.pages import plugins
from api.panel.pages.spending import OVERRIDE, PRICES
from api.panel.rest import Place, Record, Refusal, Rest, fill

_PROVIDER = "/providers/{provider_id}"
_MODEL = f"{_PROVIDER}/models/{{model}}"
_CREDENTIAL = "/credentials/{provider_id}"
CHECKED = {"verify": True}  # the API tries the address and the key before it saves them


def _owned(provider: Record) -> bool:
    return bool(provider["owned"])


def _changeable(provider: Record) -> bool:
    return _owned(provider) and unlocked(provider)


async def _answered(_: Rest, __: Place, trial: Record) -> None:
    if not trial["ok"]:
        raise Refusal(422, trial["detail"], {"model": trial["detail"]})


async def _with_unlisted(visit: PageContext, models: Sequence[Record]) -> list[Record]:
    """Adds the id that was searched for, or else those that the workspace uses, to be priced."""
    provider = await visit.get(_PROVIDER)
    if searched := visit.query.get("search", "").strip():
        wanted = [searched]
    else:
        selections = await visit.items(f"{WORKSPACE}/models") if visit.workspace else []
        wanted = sorted({each["model"] for each in selections if each["provider_id"] == provider["id"]})
    is_first_page = not any(name.startswith("after") for name in visit.query)
    missing = [model for model in wanted if is_first_page and model not in (each["model"] for each in models)]
    unlisted = [await visit.rest.get(fill(_MODEL, {**visit.place, "model": model})) for model in missing]
    rows = (*models, *unlisted) if searched else (*unlisted, *models)
    return [{**model, "owned": provider["owned"]} for model in rows]


EDIT_PROVIDER = Action(
    "PATCH",
    _PROVIDER,
    "Edit the provider",
    label="Edit",
    when=_changeable,
    fixed=CHECKED,
    required="name base_url api",
)
_PROVIDERS = Table(
    "Providers",
    "/providers",
    "name base_url fault discovered_at from_settings",
    link=_PROVIDER,
    empty="Add OpenAI, Anthropic, OpenRouter, a gateway, or a model on your own machine.",
    actions=[Action("POST", "/providers", "Add a provider", fixed=CHECKED, leaves=_PROVIDER)],
)
_CREDENTIALS = Table(
    "Credentials",
    "/credentials",
    "name has_key from_settings",
    about="Keys are stored encrypted, and can be replaced but never read.",
    empty="Each provider's key is listed here.",
    row_actions=[
        Action("PUT", _CREDENTIAL, "Replace the key", label="Replace", fixed=CHECKED),
        Action(
            "DELETE",
            _CREDENTIAL,
            "Remove the key",
            label="Remove",
            warning="Calls to this provider then go without a key.",
            when=lambda credential: credential["has_key"] and unlocked(credential),
        ),
    ],
)
_ONE_PROVIDER = [
    Facts(
        "Connection",
        _PROVIDER,
        "name fault base_url api has_key billing_group off_peak discovered_at from_settings",
        actions=[
            Action("POST", f"{_PROVIDER}/discover", "Discover models", when=_owned),
            Action("POST", f"{_PROVIDER}/test", "Make a test call", shows="detail", confirm=_answered),
            EDIT_PROVIDER,
            Action(
                "DELETE",
                _PROVIDER,
                "Remove this provider",
                label="Remove",
                warning="Its key and its models go with it.",
                when=lambda provider: _changeable(provider) and not provider["in_use"],
                leaves="/providers",
            ),
        ],
    ),
    Table(
        "Models",
        f"{_PROVIDER}/models",
        f"model listed {PRICES} figures.prices.source",
        filters="search",
        about="Prices are for a million tokens. To price a model that is not listed, search for its id.",
        empty="Discover them. A model that is not listed can still be selected by its id.",
        extend=_with_unlisted,
        row_actions=[OVERRIDE],
    ),
    Table(
        "Shared with",
        f"{_PROVIDER}/grants",
        "operator",
        empty="No other operator may use it.",
        actions=[Action("POST", f"{_PROVIDER}/grants", "Share the provider")],
        row_actions=[
            Action(
                "DELETE",
                f"{_PROVIDER}/grants/{{grant_id}}",
                "Take the provider back",
                label="Take back",
                warning="Their workspaces stop using it.",
            )
        ],
    ),
]

IN_WORKSPACE = plugins.PAGES
PAGES = [
    Page("/providers", "Providers", [_PROVIDERS, _CREDENTIALS], menu="Models"),
    Page(_PROVIDER, "Provider", _ONE_PROVIDER),
]
