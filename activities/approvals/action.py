"""What a feature declares in order to have something approved."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from activities.desk import Desk
from infra.db.database import Tx
from models.approvals import Approval
from models.frozen import Frozen

P = TypeVar("P", bound=Frozen)


@dataclass(frozen=True)
class Card:
    """The Markdown of an approval card. It must show everything that the payload holds."""

    question: str
    details: str


@dataclass(frozen=True)
class Done:
    text: str | None  # None when the card says enough
    commit: Callable[[Tx], Awaitable[object]] | None = None  # runs once, as the approval closes
    details: str | None = None  # replaces the card's details, such as with each item's result


@dataclass(frozen=True)
class Failed:
    text: str
    details: str | None = None


@dataclass(frozen=True)
class NotYet:
    """The action could not finish yet. It is retried for a while, and then the person is sent `text`."""

    text: str
    uncertain: bool = False  # it may have happened, so the person can have it checked again
    retry_after: float | None = None
    details: str | None = None


Verdict = Done | Failed | NotYet


@dataclass(frozen=True)
class Action(Generic[P]):
    """`carry_out` can be repeated, so it reaches outside only through the ledger. A `Problem` fails it."""

    name: str
    payload: type[P]
    describe: Callable[[P], Card]
    carry_out: Callable[[Desk, Approval, P], Awaitable[Verdict]]
    by_admin: bool = False  # an admin of the workspace decides, instead of the person who asked
