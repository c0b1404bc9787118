"""OpenCode's tables: grants, topic bindings, turns, cards and host commands."""

from datetime import datetime, timedelta
from enum import StrEnum
from uuid import UUID

from sqlalchemy import Index, UniqueConstraint, text
from sqlmodel import Field, SQLModel

from models.frozen import Frozen
from models.opencode.permissions import Allowance
from models.opencode.types import Request, Verdict
from models.rows import ActorRow, TenantRow, big, choice, document, now, parent, prose, sequence
from models.telegram.types import Attachment, Keyboard

OFFLINE_AFTER = timedelta(seconds=20)
_OPEN = text("ended_at IS NULL")


class StepSchedule(Frozen):
    """What a workflow should do before it takes the same step again."""

    pause: float = 0
    task_queue: str | None = None


class InstanceReport(Frozen):
    folder: str
    port: int
    pid: int
    busy: bool


class HostReport(SQLModel, table=True):
    """A machine that runs OpenCode, as it last described itself."""

    __tablename__ = "opencode_hosts"

    name: str = Field(primary_key=True)
    users: tuple[int, ...] = document(tuple[int, ...])  # empty when it serves everyone who is entitled
    capacity: int
    instances: tuple[InstanceReport, ...] = document(tuple[InstanceReport, ...], default=())
    seen_at: datetime = Field(default_factory=now)

    @property
    def is_online(self) -> bool:
        return now() - self.seen_at < OFFLINE_AFTER

    def serves(self, user_id: int) -> bool:
        return not self.users or user_id in self.users


class OpenCodeGrant(TenantRow, table=True):
    __tablename__ = "opencode_grants"
    __table_args__ = (UniqueConstraint("user_id", "workspace_id"),)

    user_id: int = big()


class SessionOrigin(StrEnum):
    MANAGED = "managed"
    DISCOVERED = "discovered"
    REGISTERED = "registered"


class Binding(ActorRow, table=True):
    """Binds a topic to a session. Its user is whoever last spoke there, and receives its notices."""

    __tablename__ = "opencode_topics"
    __table_args__ = (UniqueConstraint("chat_id", "topic_id"), UniqueConstraint("host", "session_id"))

    name: str = prose()
    host: str
    origin: SessionOrigin = choice(SessionOrigin, default=SessionOrigin.MANAGED)
    folder: str | None = prose(default=None)  # None until its host has made one
    session_id: str | None = None
    port: int | None = None  # of a server that RepoDesk did not start
    streaming: bool = True
    model: str | None = None
    agent: str | None = None
    chosen_at: datetime | None = (
        None  # of the model and the agent, here or in a terminal; by its host's clock
    )
    allowed: tuple[Allowance, ...] = document(tuple[Allowance, ...], default=())  # by Always, in this session
    warning_key: str | None = None  # of the reply that says that /link, /model or the like has failed
    bound_at: datetime = Field(default_factory=now)  # to its present session
    used_at: datetime = Field(default_factory=now)

    @property
    def choices(self) -> dict[str, str | None]:
        return {"Agent": self.agent, "Model": self.model}

    def still_has_session_of(self, turn: "Turn") -> bool:
        return turn.ended_at is None or turn.ended_at > self.bound_at


class DetachedSession(ActorRow, table=True):
    """A session that its topic has left. It can be listed and found without starting its server."""

    __tablename__ = "opencode_detached_sessions"
    __table_args__ = (UniqueConstraint("host", "session_id"), Index(None, "chat_id"))

    host: str
    session_id: str
    folder: str = prose()
    last_prompt: str = prose(default="")  # its first words


class TurnState(StrEnum):
    WAITING = "waiting"  # later messages still join it
    RUNNING = "running"
    ANSWERED = "answered"
    CANCELLED = "cancelled"
    FAILED = "failed"
    LOST = "lost"  # OpenCode may still have the answer


class Turn(ActorRow, table=True):
    __tablename__ = "opencode_turns"
    __table_args__ = (
        Index("ix_opencode_turns_order", "binding_id", "seq"),
        Index("ix_opencode_turns_open", "binding_id", postgresql_where=_OPEN),
    )

    seq: int = sequence()
    binding_id: UUID = parent("opencode_topics", index=False)
    state: TurnState = choice(TurnState, default=TurnState.WAITING)
    due_at: datetime = Field(default_factory=now)
    message_id: str | None = Field(default=None, index=True)  # OpenCode's, fixed before the prompt is sent
    sent: bool = False  # by this turn, by one that was lost, or from a terminal
    from_terminal: bool = False
    command: str | None = prose(
        default=None
    )  # what follows its leading slash, if OpenCode has such a command
    agent: str | None = None  # fixed when it starts
    has_card: bool = False
    retry_of: UUID | None = Field(default=None, unique=True)
    reply_to: int | None = big(default=None)
    cancelling: bool = False
    started_at: datetime | None = None
    ended_at: datetime | None = None

    def key(self, name: str) -> str:
        return f"opencode:{self.id}:{name}"


class TurnInput(ActorRow, table=True):
    """One Telegram message of a prompt."""

    __tablename__ = "opencode_inputs"
    __table_args__ = (Index(None, "chat_id", "telegram_id"),)

    seq: int = sequence()
    turn_id: UUID = parent("opencode_turns")
    telegram_id: int | None = big(default=None)
    quoted: str = prose(default="")  # other people's words: a forward, or the message that it replies to
    text: str = prose()
    is_cut: bool = False  # Telegram cut a long paste here, so the next message goes on in mid-line
    attachment: Attachment | None = document(Attachment, default=None)


class CollapsibleMessage(ActorRow, table=True):
    """A message about a turn, in a brief and a full form."""

    __tablename__ = "opencode_folds"

    turn_id: UUID = parent("opencode_turns")
    key: str = Field(unique=True)
    brief: str = prose()
    full: str = prose()
    keyboard: Keyboard = document(Keyboard, default=())


class CardState(StrEnum):
    OPEN = "open"
    DECIDED = "decided"  # OpenCode has not been told yet
    CLOSED = "closed"


class Card(ActorRow, table=True):
    """A permission request or a set of questions. Once it is decided, its user is the one who decided."""

    __tablename__ = "opencode_cards"
    __table_args__ = (UniqueConstraint("binding_id", "request_id"),)

    binding_id: UUID = parent("opencode_topics", index=False)
    request_id: str
    request: Request = document(Request)
    from_subagent: bool = False
    state: CardState = choice(CardState, default=CardState.OPEN)
    verdict: Verdict | None = choice(Verdict, default=None)
    reason: str = prose(default="")  # for a denial
    automatic: bool = False
    in_plan: bool = False  # asked during a turn of the plan agent
    answers: tuple[tuple[str, ...], ...] = document(tuple[tuple[str, ...], ...], default=())
    ticked: tuple[int, ...] = document(tuple[int, ...], default=())  # options of the present question
    attempt: int = 0  # of telling OpenCode
    revision: int = 0  # of the message

    def key(self, name: object) -> str:
        return f"opencode:{self.id}:{name}"


class HostCommandKind(StrEnum):
    NEW = "new"
    SESSIONS = "sessions"
    CONNECT = "connect"
    CLEAR = "clear"
    LINK = "link"
    MODEL = "model"
    AGENT = "agent"
    DIFF = "diff"
    RESTART = "restart"
    REGISTER = "register"
    PROJECTS = "projects"
    WORKTREE = "worktree"
    PROJECT_SESSIONS = "project_sessions"
    RESUME = "resume"
    BEGIN = "begin"
    RENAME = "rename"
    FORK = "fork"
    UNDO = "undo"
    REDO = "redo"
    COMMANDS = "commands"
    FILE = "file"


class MenuItem(Frozen):
    """A button that sends a host command."""

    label: str
    kind: HostCommandKind
    argument: str = ""


class Registration(Frozen):
    folder: str
    name: str
    port: int
    session_id: str
    streaming: bool


class HostCommand(ActorRow, table=True):
    """A command that only one machine can carry out. Those of one topic are carried out in order."""

    __tablename__ = "opencode_errands"
    __table_args__ = (Index("ix_opencode_errands_open", "chat_id", "topic_id", postgresql_where=_OPEN),)

    seq: int = sequence()
    kind: HostCommandKind = choice(HostCommandKind)
    host: str
    argument: str = prose(default="")
    registration: Registration | None = document(Registration, default=None)
    reply_to: int | None = big(default=None)
    choices: tuple[str, ...] = document(tuple[str, ...], default=())  # what its buttons stand for
    menu: tuple[MenuItem, ...] = document(tuple[MenuItem, ...], default=())  # the same, for other commands
    message_id: str | None = None  # OpenCode's id of the prompt that it undoes
    problem: str | None = prose(default=None)
    ended_at: datetime | None = None

    def key(self, name: str) -> str:
        return f"opencode:{self.id}:{name}"


class CreatedTopic(Frozen):
    topic_id: int


class Accepted(Frozen):
    """OpenCode took a prompt or a reply."""
