"""What OpenCode is asked and what it reports, in RepoDesk's own terms."""

import secrets
import string
from datetime import UTC, datetime
from enum import StrEnum

from models.frozen import Frozen

_LONGEST_NARRATION = 200  # characters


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
    agent: str | None = None  # of its last prompt, as are the model and its variant
    model: str | None = None
    variant: str | None = None
    cost: float = 0
    undone_from: str | None = None  # the first message that is undone; the next prompt deletes those

    @property
    def is_untitled(self) -> bool:
        return self.title.startswith("New session - ")


class SlashCommand(Frozen):
    name: str
    description: str = ""
    is_skill: bool = False
    agent: str | None = None  # if it runs as another than the session's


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
    variant: str | None = None  # of the model, such as its reasoning effort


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


class ToolStop(StrEnum):
    """Why a tool did not run to its end."""

    CANCELLED = "cancelled"
    TIMED_OUT = "timed out"
    DENIED = "denied"


class Todo(Frozen):
    content: str
    status: str


class ToolUse(Frozen):
    id: str
    tool: str
    state: ToolState
    subject: str = ""  # the command, file, pattern or address
    output: str = ""  # while a command runs, what it has printed so far
    exit_code: int | None = None
    stop: ToolStop | None = None
    todos: tuple[Todo, ...] | None = None  # the list that it wrote
    subagent_session_id: str | None = None

    @property
    def is_running(self) -> bool:
        return self.state in (ToolState.PENDING, ToolState.RUNNING)

    @property
    def has_edited(self) -> bool:
        return self.tool in ("edit", "write", "apply_patch") and self.state is ToolState.COMPLETED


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
    is_compaction: bool = False  # the request for a summary
    created_at: datetime = datetime.fromtimestamp(0, UTC)
    agent: str | None = None
    model: str | None = None
    cost: float = 0
    changed_files: tuple[str, ...] = ()  # by OpenCode's snapshots, so only those that it can restore

    @property
    def is_prompt(self) -> bool:
        return self.parent_id is None and not self.housekeeping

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
    context_window: int = 0  # of its model, in tokens; 0 if unknown
    subagent_cost: float = 0

    @property
    def concluding_steps(self) -> tuple[Message, ...]:
        """The last step with text. The text of those before it is narration.

        Models often give their whole answer, tick off the to-do list and then add a line.
        """
        spoken = [step for step in self.steps if step.text and not step.housekeeping]
        if len(spoken) > 1 and len(spoken[-2].text) > max(len(spoken[-1].text), _LONGEST_NARRATION):
            since = self.steps[self.steps.index(spoken[-2]) :]
            if all(use.todos is not None for step in since for use in step.tools):
                return tuple(spoken[-2:])
        return tuple(spoken[-1:])

    @property
    def conclusion(self) -> str:
        return "\n\n".join(step.text for step in self.concluding_steps)

    @property
    def last_model_call(self) -> Message | None:
        """The last step that called the model. Its tokens are the size of the whole context."""
        return next((step for step in reversed(self.steps) if step.tokens and not step.housekeeping), None)

    @property
    def cost(self) -> float:
        return sum(step.cost for step in self.steps) + self.subagent_cost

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


class Exchange(Frozen):
    prompt: Message
    transcript: Transcript


def last_exchange_in(messages: list[Message], before: str | None = None) -> Exchange | None:
    if before:
        messages = messages[: next((index for index, each in enumerate(messages) if each.id == before), 0)]
    if (prompt := next((message for message in reversed(messages) if message.is_prompt), None)) is None:
        return None
    return Exchange(prompt=prompt, transcript=transcript_of(prompt.id, messages) or Transcript())


class Verdict(StrEnum):
    ONCE = "once"
    ALWAYS = "always"
    REJECT = "reject"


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
