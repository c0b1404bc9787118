"""Listeners for GitHub events. A feature declares `LISTENER` in its `on_github.py`."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

import activities
from activities.desk import Desk
from infra.db.database import Tx
from infra.discovery import declarations
from models.github.events import Event, EventKind
from models.repositories import Repository


@dataclass(frozen=True)
class GitHubEventContext:
    """All that a listener writes or posts in `tx` commits with the event, exactly once."""

    desk: Desk
    tx: Tx
    key: str  # unique to the event and the listener, and the same if it is heard again after a crash
    repository: Repository
    event: Event


@dataclass(frozen=True)
class Listener:
    """`hear` gets a repository's events one at a time, in the order in which they arrived.

    It may read GitHub: `NotSent` or `Unavailable` has it called again later, and any other error parks the
    event. It gets no echo of RepoDesk's marked comments, and no authority: anyone can write on GitHub.

    `watched` yields the id of each repository to poll, with the time from which its events matter. Webhooks
    also bring the events of repositories that nobody watches.
    """

    kinds: Sequence[EventKind]
    hear: Callable[[GitHubEventContext], Awaitable[object]]
    watched: Callable[[Tx], Awaitable[Iterable[tuple[UUID, datetime]]]] | None = None
    name: str | None = None  # stored with each waiting event, so it never changes; by default the package's


def discover_listeners(desk: Desk) -> dict[str, Listener]:
    """Every feature's listener, by the name that is stored with its events."""
    found = declarations(activities, "on_github", "LISTENER")
    return {listener.name or package: listener for package, listener in found.items()}
