"""The context of one signed-in page request: the operator, the workspace and the page's links."""

import asyncio
import re
from collections.abc import Iterable, Mapping, Sequence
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
_UNNAMED = {"user_id": "User {user_id}", "decided_by": "User {user_id}", "chat_id": "Group {chat_id}"}
_UNNAMED["group_id"] = _UNNAMED["chat_id"]
_KEPT_IN_LINKS = ("workspace_id", "month", "search")
_NAMING = ("name", "full_name", "title", "label", "summary", "tool", "model", "text", "purpose")


def within_panel(address: str | None) -> str:
    """The address if it is inside the panel, or else the home page. This prevents open redirects."""
    return address if address and address.startswith(f"{HOME}/") and address.isprintable() else HOME


def _short(name: str) -> str:
    """A pull request's address reads as owner/name#7."""
    return re.sub(r"^https?://.+/([^/]+/[^/]+)/pull/(\d+)$", r"\1#\2", name)


def with_query(address: str, **query: str) -> str:
    return f"{address}{'&' if '?' in address else '?'}{urlencode(query)}" if query else address


def is_lookup(name: str) -> bool:
    return name in _NAMED


def _names_in(name: str, rows: Iterable[Record]) -> dict[str, str]:
    _, key, shown = _NAMED[name]
    return {str(row[key]): _short(row[shown] or _UNNAMED[name].format_map(row)) for row in rows}


def _has_name(name: str, row: Record) -> bool:
    """Whether the row's id in this field has a name to look up. A private chat has none."""
    return bool(row.get(name)) and not (name == "chat_id" and row[name] > 0)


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
    workspace: Record  # the menu's; empty if the operator has none
    place: Place
    names: dict[str, Mapping[str, str]] = field(default_factory=dict)
    # Whether the address says which workspace is meant. If not, nothing that changes one is offered.
    names_workspace: bool = True
    path: str = ""  # the page's, with its parameters unfilled
    withheld: set[str] = field(default_factory=set)  # the keys of actions that would be refused

    @property
    def query(self) -> Mapping[str, str]:
        return self.request.query_params

    @property
    def manages(self) -> bool:
        return bool(self.session["operator"]["manages_deployment"])

    @property
    def kept_query(self) -> dict[str, str]:
        """What stays in the address through a filter, or a form and the way back from it."""
        return {name: self.query[name] for name in _KEPT_IN_LINKS if self.query.get(name)}

    def url(self, path: str, row: Record | None = None, /, **query: str) -> str:
        if self.names_workspace:
            query = self._workspace_for(path) | query
        return with_query(HOME + fill(path, self.place_of(path, row or {})), **query)

    def menu_url(self, path: str) -> str:
        return self.url(path, None, **self._workspace_for(path))

    def _workspace_for(self, path: str) -> dict[str, str]:
        """The query that keeps the current workspace on a link to a page of the deployment."""
        is_needed = self.workspace and not path.startswith("/workspaces")
        return {"workspace_id": self.workspace["slug"]} if is_needed else {}

    def place_of(self, path: str, row: Record) -> dict[str, str]:
        """The values of the path's parameters: from the page's address, else the row's field, else its id."""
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

    async def all_items(self, path: str, **query: str | int) -> list[Record]:
        return await self.rest.all_items(fill(path, self.place), **query)

    async def has_any(self, path: str, **query: str | int) -> bool:
        return bool((await self.rest.find(fill(path, self.place), limit=1, **query)).get("items"))

    async def charges_of(self, subject_id: str) -> list[Record]:
        return await self.all_items(f"{WORKSPACE}/charges", subject_id=subject_id)

    async def learn_names(self, fields: Iterable[str], rows: Sequence[Record] | None = None) -> None:
        """Reads each list until it has the ids that these rows hold, or without rows, to its end."""
        for name in _NAMED.keys() & set(fields):
            path, known = _NAMED[name][0], dict(self.names.get(name, {}))
            if WORKSPACE in path and not self.workspace:
                continue
            wanted = None if rows is None else {str(row[name]) for row in rows if _has_name(name, row)}
            if wanted is None or wanted - known.keys():
                async for page in self.rest.pages(fill(path, self.place)):
                    known |= _names_in(name, page)
                    if wanted and wanted <= known.keys():
                        break
            self.names[name] = {**self.names.get(name, {}), **known}

    async def withhold(self, actions: Iterable[Action]) -> None:
        """Hides the actions that are not offered here. A check that several share runs once."""
        asking = {action.key: action.offered for action in actions if action.offered}
        questions = list(set(asking.values()))
        answers = dict(zip(questions, await asyncio.gather(*(ask(self) for ask in questions)), strict=True))
        self.withheld |= {key for key, ask in asking.items() if not answers[ask]}

    def carried(self, action: Action, row: Record, back: str = "") -> dict[str, str]:
        """All that an action's form needs to know, as the query of its address."""
        taken = {name: str(pick(row, source)) for name, source in action.carry.items()}
        known = {
            "version": str(row.get("version", 0)),
            "of": name_of(row),
            "back": back or with_query(self.request.url.path, **self.kept_query),
        }
        if self.workspace and self.names_workspace:
            known["workspace_id"] = self.workspace["slug"]
        return known | self.place_of(action.path + action.source, row) | taken

    def buttons(self, actions: Iterable[Action], row: Record | None = None) -> list[Button]:
        row = row or {}
        return [
            Button(
                action,
                self.url(f"/do/{action.key}", None, **self.carried(action, row)),
                self._is_direct(action),
            )
            for action in actions
            if self._can_offer(action) and action.when(row)
        ]

    def asked_for(self, action: Action) -> list[str]:
        fields = action.only.split() or self.schema.input(action.method, action.path).get("properties", ())
        return [name for name in fields if name not in ("version", *action.fixed, *action.carry)]

    def _can_offer(self, action: Action) -> bool:
        return action.key not in self.withheld and (self.names_workspace or not action.is_in_workspace)

    def _is_direct(self, action: Action) -> bool:
        return not (action.warning or self.asked_for(action))
