"""Plugins, and the tools of theirs that a workspace is granted."""

from collections.abc import Sequence

from api.panel.context import PageContext
from api.panel.layout import WORKSPACE, Action, Block, Custom, Facts, Page, Table
from api.panel.rest import Record

_PLUGIN = "/plugins/{plugin_id}"
_GRANTS = f"{WORKSPACE}/plugin-grants"


async def _with_access(visit: PageContext, tools: Sequence[Record]) -> Sequence[Record]:
    if not visit.names_workspace:
        return tools
    grants = [
        each for each in await visit.all_items(_GRANTS) if each["plugin_id"] == visit.place["plugin_id"]
    ]
    granted = {grant["tool"]: grant["id"] for grant in grants if grant["in_force"]}
    return [
        {
            **tool,
            "access": "granted" if tool["name"] in granted else "not granted",
            "grant_id": granted.get(tool["name"]),
        }
        for tool in tools
    ]


async def _workspaces_to_choose(visit: PageContext) -> Record:
    own = [] if visit.names_workspace else await visit.all_items("/workspaces")
    return {"links": [(each["name"], visit.url(_PLUGIN, None, workspace_id=each["slug"])) for each in own]}


_REVOKE = Action(
    "DELETE",
    f"{_GRANTS}/{{grant_id}}",
    "Revoke this tool",
    label="Revoke",
    warning="The assistant can no longer call it.",
    when=lambda it: bool(it.get("id") or it["grant_id"]),
)
_GRANTED = Table(
    "Granted to this workspace",
    _GRANTS,
    "tool plugin read_only in_force created_at",
    empty="The assistant gets a plugin's tool only once it is granted, on that plugin's page.",
    row_actions=[_REVOKE],
)
_INSTALLED = Table(
    "Installed",
    "/plugins",
    "name location changed",
    link=_PLUGIN,
    empty="A plugin is an MCP server: a command on this machine, or an address.",
    actions=[
        Action("POST", "/plugins", "Install a plugin", about="Give a command or a URL.", leaves=_PLUGIN)
    ],
)
_ONE_PLUGIN: list[Block] = [
    Facts(
        "Server",
        _PLUGIN,
        "name location timeout_seconds changed",
        actions=[
            Action("POST", f"{_PLUGIN}/discover", "Discover tools"),
            Action(
                "PATCH", _PLUGIN, "Change the time limit", only="timeout_seconds", required="timeout_seconds"
            ),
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
        "name access description parameters.properties",
        within="tools",
        extend=_with_access,
        about="Read each description before you grant it: the model will.",
        empty="Discover them first.",
        row_actions=[
            Action(
                "POST",
                _GRANTS,
                "Grant this tool",
                label="Grant",
                carry={"plugin_id": "outer.id", "revision": "outer.revision", "tool": "name"},
                when=lambda tool: not (tool["grant_id"] or tool["outer"]["changed"]),
            ),
            _REVOKE,
        ],
    ),
    Custom("choose_workspace.html", _workspaces_to_choose),
]

PAGES = [
    Page(f"{WORKSPACE}/plugins", "Plugins", [_GRANTED, _INSTALLED], menu="Assistant"),
    Page(_PLUGIN, "Plugin", _ONE_PLUGIN),
]
