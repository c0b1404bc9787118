"""A workspace's settings and audit. Each section that a feature declares appears by itself."""

from api.panel.formatting import label
from api.panel.layout import WORKSPACE, Action, Facts, Page, Table, switch
from api.panel.schema import Schema

_OPERATOR = f"{WORKSPACE}/operators/{{grant_id}}"
AUDIT = "created_at actor action detail"

_GENERAL = Facts(
    "General",
    WORKSPACE,
    "name slug paused timezone rich_messages",
    actions=[
        Action("PATCH", WORKSPACE, "Edit the workspace", label="Edit", only="name timezone rich_messages"),
        *switch(
            WORKSPACE,
            "paused",
            "Pause the workspace",
            "Resume the workspace",
            "It takes no requests until it is resumed.",
        ),
        Action(
            "DELETE",
            WORKSPACE,
            "Delete this workspace",
            label="Delete",
            warning="Its work stops, and all that it holds is erased for good. Type its slug to confirm.",
            initial=lambda _: {},
            leaves="/workspaces",
        ),
    ],
)
_OPERATORS = Table(
    "Operators",
    f"{WORKSPACE}/operators",
    "name owns created_at",
    about="Who may manage this workspace here. An owner also decides who else may.",
    actions=[Action("POST", f"{WORKSPACE}/operators", "Share the workspace")],
    row_actions=[
        Action("PATCH", _OPERATOR, "Change ownership", label="Change"),
        Action(
            "DELETE", _OPERATOR, "Take the workspace back", label="Remove", warning="They lose it at once."
        ),
    ],
)
_AUDIT = Table("", f"{WORKSPACE}/audit", AUDIT, filters="action", empty="Nothing has been changed yet.")


def pages(schema: Schema) -> list[Page]:
    sections = [_section(schema, path) for path in schema.paths_under(f"{WORKSPACE}/settings/")]
    return [
        Page(f"{WORKSPACE}/settings", "Settings", [_GENERAL, *sections, _OPERATORS], menu="Workspace"),
        Page(f"{WORKSPACE}/audit", "Audit", [_AUDIT], about="Who changed what.", menu="Workspace"),
    ]


def _section(schema: Schema, path: str) -> Facts:
    title = label(path.rpartition("/")[2])
    fields = [name for name in schema.input("PUT", path)["properties"] if name != "version"]
    return Facts(title, path, " ".join(fields), actions=[Action("PUT", path, f"Change {title.lower()}")])
