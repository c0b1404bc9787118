"""How a page is declared: blocks that show what a route returns, and actions that call another."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from api.panel.rest import Place, Record, Rest

if TYPE_CHECKING:
    from api.panel.context import PageContext

WORKSPACE = "/workspaces/{workspace_id}"


def unlocked(record: Record) -> bool:
    return not record.get("from_settings")


def always(_: Record) -> bool:
    return True


def exists(record: Record) -> bool:
    return bool(record)


def has_any(path: str) -> Callable[["PageContext"], Awaitable[object]]:
    """For `Action.offered`, where the form has to choose from this list."""
    return lambda visit: visit.has_any(path)


def in_state(*states: str) -> Callable[[Record], bool]:
    return lambda record: record["state"] in states


@dataclass(frozen=True)
class Action:
    """Its form is made from the route's input. With no field and no warning, it is a plain button."""

    method: str
    path: str
    title: str  # unique in the panel
    _: KW_ONLY
    label: str = ""  # for its button, if that is shorter
    about: str = ""
    warning: str = ""  # what cannot be undone; it is confirmed first
    when: Callable[[Record], bool] = unlocked
    only: str = ""  # the fields to ask for, if not all
    fixed: Record = field(default_factory=dict)
    carry: Mapping[str, str] = field(default_factory=dict)  # its fields that are taken from the row
    variant: str = ""  # where the input is one of several types
    source: str = ""  # where its present values are read, if not at `path`
    initial: Callable[[Record], Record] = dict
    amend: Callable[[Record], Record] = dict  # what was typed, before it is sent
    shows: str = ""  # the fields of the result, which is then shown once
    leaves: str = ""  # where to go next, if the page goes with the thing
    instead: Callable[[Rest, Place, Record], Awaitable[Record]] | None = None  # for more than one call
    required: str = ""  # fields that the API lets a script leave out, and a person must not leave empty
    unlisted: str = ""  # ids that are typed, where they would be chosen from a list
    once_for_each_repository: bool = False  # those that are listed at `path` already are not offered
    hints: Mapping[str, str] = field(default_factory=dict)  # in place of the API's descriptions
    offered: Callable[["PageContext"], Awaitable[object]] | None = None  # what `when` cannot see in the row
    # Looks at what came of a call that the API accepted. It raises `Refusal` if that failed, and returns a
    # sentence, to show in place of "Done", if it is only half done.
    confirm: Callable[[Rest, Place, Record], Awaitable[str | None]] | None = None
    done: str = ""  # what to say afterwards, where "Done" and the title would claim too much

    @property
    def is_in_workspace(self) -> bool:
        return self.path.startswith(WORKSPACE)

    def __post_init__(self) -> None:
        assert self.warning or self.method != "DELETE", self.title

    @property
    def key(self) -> str:
        return "-".join(re.findall(r"\w+", self.title.lower()))


def add_for_a_repository(path: str, title: str) -> Action:
    """Adds to a list that holds each repository at most once."""

    async def has_others(visit: "PageContext") -> bool:
        return len(await visit.all_items(path)) < len(await visit.all_items(f"{WORKSPACE}/repositories"))

    return Action("POST", path, title, offered=has_others, once_for_each_repository=True)


def switch(path: str, flag: str, on: str, off: str, warning: str = "") -> list[Action]:
    """The two actions of a flag, by their titles. Only turning it on is confirmed."""
    turn = partial(Action, "PATCH", path, only=flag)
    return [
        turn(on, label=on.split()[0], fixed={flag: True}, when=lambda it: not it[flag], warning=warning),
        turn(off, label=off.split()[0], fixed={flag: False}, when=lambda it: it[flag]),
    ]


@dataclass(frozen=True)
class Facts:
    """One record. If it is not there, `empty` is shown; if it is forbidden, nothing."""

    title: str
    path: str
    fields: str  # names, dotted for what is nested
    _: KW_ONLY
    empty: str = ""
    about: str = ""
    actions: Sequence[Action] = ()


@dataclass(frozen=True)
class Table(Facts):
    """A page of records, or the list at `within` in one record."""

    _: KW_ONLY
    link: str = ""  # each row's own page
    row_actions: Sequence[Action] = ()
    filters: str = ""  # the route's query parameters to offer
    query: Mapping[str, str] = field(default_factory=dict)  # a value may name a parameter of the page
    within: str = ""
    limit: int = 50
    follows: Callable[["PageContext"], Mapping[str, str]] | None = None  # more of its query, from the page's
    extend: Callable[["PageContext", Sequence[Record]], Awaitable[Sequence[Record]]] | None = None  # its rows


@dataclass(frozen=True)
class Custom:
    template: str
    load: Callable[["PageContext"], Awaitable[Record]]
    actions: Sequence[Action] = ()


Block = Facts | Custom


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    blocks: Sequence[Block]
    _: KW_ONLY
    about: str = ""
    menu: str = ""  # the menu entry that has it as a tab
    live: bool = False  # it refreshes itself
    restricted: bool = False  # listed only for the operator who manages the deployment

    @property
    def actions(self) -> list[Action]:
        in_rows = [
            action for block in self.blocks if isinstance(block, Table) for action in block.row_actions
        ]
        return [*(action for block in self.blocks for action in block.actions), *in_rows]
