"""Model providers and plugins: what the deployment connects to, and who may use it."""

from api.panel.layout import WORKSPACE, Action, Facts, Page, Table, always, unlocked
from api.panel.pages.spending import PRICES
from api.panel.rest import Record

_PROVIDER = "/providers/{provider_id}"
_MODEL = f"{_PROVIDER}/models/{{model}}"
_CREDENTIAL = "/credentials/{provider_id}"
_PLUGIN = "/plugins/{plugin_id}"
_GRANTS = f"{WORKSPACE}/plugin-grants"


def _owned(provider: Record) -> bool:
    return bool(provider["owned"])


def _changeable(provider: Record) -> bool:
    return _owned(provider) and unlocked(provider)


_PROVIDERS = Table(
    "Providers",
    "/providers",
    "name base_url api discovered_at from_settings",
    link=_PROVIDER,
    empty="Add any OpenAI-compatible API: OpenAI, OpenRouter, a gateway, or a model on your own machine.",
    actions=[Action("POST", "/providers", "Add a provider", leaves=_PROVIDER)],
)
_CREDENTIALS = Table(
    "Credentials",
    "/credentials",
    "name has_key from_settings",
    about="Keys are stored encrypted, and can be replaced but never read.",
    empty="Each provider's key is listed here.",
    row_actions=[
        Action("PUT", _CREDENTIAL, "Replace the key", label="Replace"),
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
        "name base_url api has_key billing_group off_peak discovered_at from_settings",
        actions=[
            Action("POST", f"{_PROVIDER}/discover", "Discover models", when=_owned),
            Action("POST", f"{_PROVIDER}/test", "Make a test call", shows="ok detail", when=_owned),
            Action("PATCH", _PROVIDER, "Edit the provider", label="Edit", when=_changeable),
            Action(
                "DELETE",
                _PROVIDER,
                "Remove this provider",
                label="Remove",
                warning="Its key and its models go with it.",
                when=_changeable,
                leaves="/providers",
            ),
        ],
    ),
    Table(
        "Models",
        f"{_PROVIDER}/models",
        f"model {PRICES} figures.prices.source",
        filters="search",
        empty="Discover them. A model that is not listed can still be selected by its id.",
        row_actions=[
            Action(
                "PUT",
                f"{_MODEL}/override",
                "Override prices and limits",
                label="Override",
                about="Prices are for a million tokens. What you leave empty comes from the provider.",
                source=_MODEL,
                initial=lambda model: model.get("override") or {},
            )
        ],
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
_GRANTED = Table(
    "Granted to this workspace",
    _GRANTS,
    "tool plugin read_only in_force created_at",
    empty="The assistant gets a plugin's tool only once it is granted, on that plugin's page.",
    row_actions=[
        Action(
            "DELETE",
            f"{_GRANTS}/{{grant_id}}",
            "Revoke this tool",
            label="Revoke",
            warning="The assistant can no longer call it.",
        )
    ],
)
_INSTALLED = Table(
    "Installed",
    "/plugins",
    "name location revision changed",
    link=_PLUGIN,
    empty="A plugin is an MCP server: a command on this machine, or an address.",
    actions=[
        Action("POST", "/plugins", "Install a plugin", about="Give a command or a link.", leaves=_PLUGIN)
    ],
)
_ONE_PLUGIN = [
    Facts(
        "Server",
        _PLUGIN,
        "name location timeout_seconds revision changed",
        actions=[
            Action("POST", f"{_PLUGIN}/discover", "Discover tools"),
            Action("PATCH", _PLUGIN, "Change the time limit", only="timeout_seconds"),
            Action("PATCH", _PLUGIN, "Replace the server", only="server"),
            Action(
                "DELETE",
                _PLUGIN,
                "Uninstall this plugin",
                label="Uninstall",
                warning="Every workspace loses its tools.",
                leaves=f"{WORKSPACE}/plugins",
            ),
        ],
    ),
    Table(
        "Tools",
        _PLUGIN,
        "name description parameters.properties",
        within="tools",
        about="Read each description before you grant it: the model will.",
        empty="Discover them first.",
        row_actions=[
            Action(
                "POST",
                _GRANTS,
                "Grant this tool",
                label="Grant",
                carry={"plugin_id": "outer.id", "revision": "outer.revision", "tool": "name"},
                when=always,
            )
        ],
    ),
]

IN_WORKSPACE = [
    Page(f"{WORKSPACE}/plugins", "Plugins", [_GRANTED, _INSTALLED], menu="Workspace"),
    Page(_PLUGIN, "Plugin", _ONE_PLUGIN),
]
PAGES = [
    Page("/providers", "Providers", [_PROVIDERS, _CREDENTIALS], menu="Deployment"),
    Page(_PROVIDER, "Provider", _ONE_PROVIDER),
]
