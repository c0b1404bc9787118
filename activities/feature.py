"""What a feature can declare. Each package in `activities` does so once, as `FEATURE` in its `feature.py`."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar
from uuid import UUID

from activities.approvals.action import Action
from activities.desk import Desk
from activities.tools.tool import Tool
from activities.update_context import CallbackContext, ChatEventContext, MessageContext
from infra.db.database import Tx
from infra.environment import FromEnvironment
from models.chat.runs import Run
from models.jobs import Queue
from models.telegram.types import Button


@dataclass(frozen=True)
class Command:
    """A slash command. A `Problem` that its handler raises becomes the reply, and undoes its writes."""

    name: str
    summary: str  # for /help and Telegram's menu; empty keeps it out of both
    handle: Callable[[MessageContext], Awaitable[object]]
    public: bool = False  # strangers may use it
    slow: bool = False  # it calls outside, so it runs in a workflow and holds up no other update
    # Where it overrides a command of the same name.
    applies: Callable[[MessageContext], Awaitable[bool]] | None = None


@dataclass(frozen=True)
class Callback:
    """What a kind of button does. Its handler returns, or raises as a `Problem`, the toast to show."""

    name: str
    handle: Callable[[CallbackContext], Awaitable[str]]
    slow: bool = False

    def button(self, label: str, row_id: UUID, detail: str = "") -> Button:
        return Button(label=label, data=":".join(filter(None, [self.name, row_id.hex, detail])))


@dataclass(frozen=True)
class PeriodicTask:
    """Runs on every worker of its queue, at the start and then this many seconds after each turn."""

    run: Callable[[Desk], Awaitable[object]]
    every: float
    queue: Queue = Queue.CHAT


class Activities:
    """A class whose public methods are all activities. Temporal may repeat any of them, even side by side."""

    queue: ClassVar[Queue] = Queue.CHAT
    on_host: ClassVar[bool] = False  # also serve `desk.host_queue(queue)`

    def __init__(self, desk: Desk) -> None:
        self.desk = desk


@dataclass(frozen=True, kw_only=True)
class Feature:
    order: int = 50  # lower comes first: among listeners, in /help and /status, and in the prompt
    settings: Sequence[type[FromEnvironment]] = ()
    # Runs as each process starts. It returns what the operator should be told, if anything.
    start: Callable[[Desk], Awaitable[str | None]] | None = None
    # Asked once it has started. A feature that is off keeps its commands out of /help and the menu.
    is_on: Callable[[Desk], bool] | None = None
    activities: Sequence[type[Activities]] = ()
    chores: Sequence[PeriodicTask] = ()

    commands: Sequence[Command] = ()
    callbacks: Sequence[Callback] = ()
    # Offered each message of a member's that is no command, until one returns True.
    listen: Callable[[MessageContext], Awaitable[bool]] | None = None
    # Offered each command of a member's that no feature declares, until one returns True.
    unknown_command: Callable[[MessageContext], Awaitable[bool]] | None = None
    # Told of each edit, Stop, changed topic, migrated group and change of the bot's membership.
    observe: Callable[[ChatEventContext], Awaitable[object]] | None = None
    # Its lines of /status, as Markdown.
    status: Callable[[MessageContext], Awaitable[Sequence[str]]] | None = None

    actions: Sequence[Action[Any]] = ()
    tools: Sequence[Tool] = ()
    # The next three are on every request's path: at most one quick query each.
    tools_for: Callable[[Desk, Tx, Run], Awaitable[Sequence[Tool]]] | None = None
    briefing: Callable[[Desk, Tx, Run], Awaitable[str | None]] | None = None  # its part of the system prompt
    run_ended: Callable[[Desk, Tx, Run], Awaitable[object]] | None = None
