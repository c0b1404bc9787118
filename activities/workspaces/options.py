"""What a feature adds to a workspace. It declares that as `OPTIONS` in its own `options.py`."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache

import activities
from activities.desk import Desk
from activities.update_context import UpdateContext
from infra.db.database import Tx
from infra.discovery import declarations
from models.workspaces.tables import Member, Section, Workspace


@dataclass(frozen=True)
class Check:
    """Something that a workspace needs in order to work."""

    name: str
    lacks: Callable[[Desk, Tx, Workspace], Awaitable[str | None]]  # what is missing and how to add it


@dataclass(frozen=True)
class Switch:
    """A choice that each member makes for themselves, with a button under /settings."""

    name: str  # up to 16 characters, since it travels in the button
    label: str
    default: bool = True

    def is_on(self, member: Member) -> bool:
        return member.switches.get(self.name, self.default)


@dataclass(frozen=True, kw_only=True)
class Options:
    checks: Sequence[Check] = ()
    # Its lines of /settings, as Markdown.
    lines: Callable[[UpdateContext], Awaitable[Sequence[str]]] | None = None
    switches: Sequence[Switch] = ()
    # Each is read and written at /api/admin/workspaces/ID/settings/SECTION.
    sections: Sequence[type[Section]] = ()


@cache
def declared() -> list[Options]:
    return list(declarations(activities, "options", "OPTIONS").values())


OPTIONS = Options()  # this package has an options.py too, and adds nothing through it
