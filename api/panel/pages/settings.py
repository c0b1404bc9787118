"""A workspace's settings and operators. Each section that a feature declares appears by itself."""

from collections.abc import Sequence

from api.panel.context import PageContext
from api.panel.formatting import label
from api.panel.layout import WORKSPACE, Action, Facts, Page, Table, switch
from api.panel.pages import audit
from api.panel.rest import Record
from api.panel.schema import Schema

_OPERATOR = f"{WORKSPACE}/operators/{{grant_id}}"
AUDIT = audit.FIELDS


async def _owns(visit: PageContext) -> bool:
    operator_id = visit.session["operator"]["id"]
    grants = await visit.all_items(f"{WORKSPACE}/operators")
    return any(grant["owns"] and grant["operator_id"] == operator_id for grant in grants)


async def _mark_the_only_owner(visit: PageContext, grants: Sequence[Record]) -> list[Record]:
    owners = sum(grant["owns"] for grant in await visit.all_items(f"{WORKSPACE}/operators"))
    return [{**grant, "is_only_owner": grant["owns"] and owners == 1} for grant in grants]


def _can_go(grant: Record) -> bool:
    return not grant["is_only_owner"]


_GENERAL = Facts(
    "General",
    WORKSPACE,
    "name slug paused timezone rich_messages",
    actions=[
        Action(
            "PATCH",
            WORKSPACE,
            "Edit the workspace",
            label="Edit",
            only="name timezone rich_messages",
            required="name timezone",
        ),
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
            offered=_owns,
            leaves="/workspaces",
        ),
    ],
)
_OPERATORS = Table(
    "Operators",
    f"{WORKSPACE}/operators",
    "name owns created_at",
    about="Who may manage this workspace here. An owner also decides who else may.",
    actions=[Action("POST", f"{WORKSPACE}/operators", "Share the workspace", offered=_owns)],
    extend=_mark_the_only_owner,
    row_actions=[
        Action("PATCH", _OPERATOR, "Change ownership", label="Change", when=_can_go, offered=_owns),
        Action(
            "DELETE",
            _OPERATOR,
            "Take the workspace back",
            label="Remove",
            warning="They lose it at once.",
            when=_can_go,
            offered=_owns,
        ),
    ],
)


def pages(schema: Schema) -> list[Page]:
    sections = [_section(schema, path) for path in schema.paths_under(f"{WORKSPACE}/settings/")]
    return [Page(f"{WORKSPACE}/settings", "Settings", [_GENERAL, *sections, _OPERATORS], menu="Settings")]


def _section(schema: Schema, path: str) -> Facts:
    title = label(path.rpartition("/")[2])
    fields = [name for name in schema.input("PUT", path)["properties"] if name != "version"]
    return Facts(title, path, " ".join(fields), actions=[Action("PUT", path, f"Change {title.lower()}")])
