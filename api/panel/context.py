"""The context of one signed-in page request: the operator, the workspace and the page's links."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlencode

from fastapi import Request

from api.panel.formatting import pick
from api.panel.layout import WORKSPACE, Action
from api.panel.rest import Place, Record, Rest, fill, parameters_of
from api.panel.schema import Schema

HOME = "/admin"
# Where an id finds its name: the list, the field that it matches there, and the field to show.
_NAMED = {
    "provider_id": ("/providers", "id", "name"),
    "repository_id": (f"{WORKSPACE}/repositories", "id", "full_name"),
    "pull_id": (f"{WORKSPACE}/reviewed-pulls", "id", "url"),
    "group_id": (f"{WORKSPACE}/groups", "id", "title"),
    "chat_id": (f"{WORKSPACE}/groups", "chat_id", "title"),
    "user_id": (f"{WORKSPACE}/members", "user_id", "name"),
    "decided_by": (f"{WORKSPACE}/members", "user_id", "name"),
}
_NAMING = ("name", "full_name", "title", "label", "summary", "tool", "model", "text", "user_id")


def within_panel(address: str | None) -> str:
    """So that no link can make the panel send a browser elsewhere."""
    return address if address and address.startswith(f"{HOME}/") and address.isprintable() else HOME


def _short(name: str) -> str:
    """A pull request's address reads as owner/name#7."""
    return re.sub(r"^https?://.+/([^/]+/[^/]+)/pull/(\d+)$", r"\1#\2", name)


def name_of(record: Record) -> str:
    return str(next((record[name] for name in _NAMING if record.get(name)), ""))[:120]


@dataclass(frozen=True)
class Button:
    action: Action
    url: str
    is_direct: bool  # it posts at once, with no form


@dataclass
class PageContext:
    request: Request
    rest: Rest
    schema: Schema
    session: Record
    workspace: Record  # the one in the address, else the last one visited; empty if the operator has none
    place: Place
    names: dict[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def query(self) -> Mapping[str, str]:
        return self.request.query_params

    def url(self, path: str, row: Record | None = None, /, **query: str) -> str:
        filled = fill(path, self.place_of(path, row or {}))
        return HOME + filled + (f"?{urlencode(query)}" if query else "")

    def place_of(self, path: str, row: Record) -> dict[str, str]:
        """What the page's address does not say is the row's: its field of that name, or else its id."""
        place = (
            {**self.place, "workspace_id": row["slug"]} if "timezone" in row and "slug" in row else self.place
        )
        return {
            name: place.get(name) or str(row.get(name) or row.get("id", "")) for name in parameters_of(path)
        }

    async def get(self, path: str, **query: str | int) -> Record:
        return await self.rest.get(fill(path, self.place), **query)

    async def find(self, path: str) -> Record:
        return await self.rest.find(fill(path, self.place))

    async def items(self, path: str, **query: str | int) -> list[Record]:
        return await self.rest.items(fill(path, self.place), **query)

    async def charges_of(self, subject_id: str) -> list[Record]:
        return await self.rest.all_items(fill(f"{WORKSPACE}/charges", self.place), subject_id=subject_id)

    async def learn_names(self, fields: Iterable[str]) -> None:
        for name in (_NAMED.keys() & set(fields)) - self.names.keys() if self.workspace else ():
            path, key, shown = _NAMED[name]
            self.names[name] = {
                str(row[key]): _short(row[shown] or str(row[key])) for row in await self.items(path)
            }

    def carried(self, action: Action, row: Record, back: str = "") -> dict[str, str]:
        """All that an action's form needs to know, as the query of its address."""
        taken = {name: str(pick(row, source)) for name, source in action.carry.items()}
        known = {
            "version": str(row.get("version", 0)),
            "of": name_of(row),
            "back": back or self.request.url.path,
        }
        return self.place_of(action.path + action.source, row) | known | taken

    def buttons(self, actions: Iterable[Action], row: Record | None = None) -> list[Button]:
        row = row or {}
        return [
            Button(
                action,
                self.url(f"/do/{action.key}", None, **self.carried(action, row)),
                self._is_direct(action),
            )
            for action in actions
            if action.when(row)
        ]

    def asked_for(self, action: Action) -> list[str]:
        fields = action.only.split() or self.schema.input(action.method, action.path).get("properties", ())
        return [name for name in fields if name not in ("version", *action.fixed, *action.carry)]

    def _is_direct(self, action: Action) -> bool:
        return not (action.warning or self.asked_for(action))
