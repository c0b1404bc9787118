"""What OpenCode is asked and what it reports, in RepoDesk's own terms."""

import secrets
import string
from datetime import datetime
from enum import StrEnum
from fnmatch import fnmatchcase

from models.frozen import Frozen


class OpenCodeCause(StrEnum):
    UNREACHABLE = "opencode_unreachable"
    BAD_PASSWORD = "opencode_bad_password"
    NOT_FOUND = "opencode_not_found"
    BAD_REQUEST = "opencode_bad_request"
    NO_REPLY = "opencode_no_reply"
    STREAM_LOST = "opencode_stream_lost"


class GrantCause(StrEnum):
    OFF = "opencode_off"
    NOT_GRANTED = "opencode_not_granted"
    OTHERS_MACHINE = "opencode_others_machine"


class Session(Frozen):
    id: str
    title: str
    folder: str
    parent_id: str | None
    updated_at: datetime


class Upload(Frozen):
    name: str
    media_type: str
    content: bytes


class Prompt(Frozen):
    message_id: str
    text: str
    uploads: tuple[Upload, ...] = ()
    model: str | None = None  # provider/model
    agent: str | None = None


def new_message_id(now: datetime) -> str:
    """An id in OpenCode's own format, since its terminal sorts messages by the time in their ids."""
    stamp = int(now.timestamp() * 1000) * 0x1000 % 2**48
    tail = "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(14))
    return f"msg_{stamp:012x}{tail}"


class ToolState(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    COMPLETED = "completed"
    ERROR = "error"


class ToolUse(Frozen):
    id: str
    tool: str
    state: ToolState
    subject: str = ""  # the command, file, pattern or address
    output: str = ""


class TextPart(Frozen):
    id: str
    text: str


class OpenCodeError(Frozen):
    """An error as OpenCode words it."""

    name: str
    message: str = ""

    @property
    def is_abort(self) -> bool:
        return self.name == "MessageAbortedError"


class Message(Frozen):
    id: str
    parent_id: str | None = None  # None for a user's message
    passages: tuple[TextPart, ...] = ()
    tools: tuple[ToolUse, ...] = ()
    tokens: int = 0
    completed: bool = False
    finish: str | None = None
    mishap: OpenCodeError | None = None
    housekeeping: bool = False  # written by OpenCode itself, to shorten a long conversation

    @property
    def is_last_word(self) -> bool:
        """Whether the model chose to end its turn here."""
        return self.completed and not self.housekeeping and self.finish not in (None, "tool-calls", "unknown")

    @property
    def text(self) -> str:
        return "\n\n".join(passage.text.strip() for passage in self.passages if passage.text.strip())


class Transcript(Frozen):
    """The steps that OpenCode took for one prompt."""

    steps: tuple[Message, ...] = ()

    @property
    def answer(self) -> str:
        return "\n\n".join(step.text for step in self.steps if step.text and not step.housekeeping)

    @property
    def tools(self) -> tuple[ToolUse, ...]:
        return tuple(use for step in self.steps for use in step.tools)

    @property
    def tokens(self) -> int:
        return sum(step.tokens for step in self.steps)

    @property
    def mishap(self) -> OpenCodeError | None:
        return self.steps[-1].mishap if self.steps else None

    @property
    def concluded(self) -> bool:
        return bool(self.steps) and self.steps[-1].is_last_word


def transcript_of(prompt_id: str, messages: list[Message]) -> Transcript | None:
    """None if OpenCode does not have the prompt.

    Steps are matched to the prompt by their parent. A compaction, or a remark typed in a terminal while the
    turn runs, gives the later steps a new parent, so those are followed too.
    """
    start = next((index for index, message in enumerate(messages) if message.id == prompt_id), None)
    if start is None:
        return None
    parents = {prompt_id}
    steps: list[Message] = []
    for message in messages[start + 1 :]:
        if message.parent_id in parents:
            steps.append(message)
        elif message.parent_id is None:
            if steps and (steps[-1].is_last_word or steps[-1].mishap) and not message.housekeeping:
                break
            parents.add(message.id)
    return Transcript(steps=tuple(steps))


class Verdict(StrEnum):
    ONCE = "once"
    ALWAYS = "always"
    REJECT = "reject"


class Allowance(Frozen):
    """What one tap on Always allows: a kind of permission, for a pattern in OpenCode's syntax."""

    kind: str
    pattern: str

    def covers(self, kind: str, subject: str) -> bool:
        glob = self.pattern.replace("[", "[[]")
        # As in OpenCode, "git status *" also matches the command without arguments.
        return kind == self.kind and any(
            fnmatchcase(subject, each) for each in {glob, glob.removesuffix(" *")}
        )


class Permission(Frozen):
    id: str
    session_id: str
    message_id: str | None = None
    kind: str
    patterns: tuple[str, ...]
    always: tuple[str, ...] = ()  # what "Always" would allow from now on
    detail: str = ""  # the whole command, or the diff of an edit


class Option(Frozen):
    label: str
    description: str = ""


class Question(Frozen):
    question: str
    options: tuple[Option, ...] = ()
    multiple: bool = False
    custom: bool = True


class Questions(Frozen):
    id: str
    session_id: str
    message_id: str | None = None
    questions: tuple[Question, ...]


Request = Permission | Questions


class FileChange(Frozen):
    file: str
    additions: int
    deletions: int
    patch: str = ""
