"""A model call in RepoDesk's own terms, whichever API the provider speaks."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Literal

from pydantic import JsonValue, SecretStr
from pydantic_core import from_json

from models.frozen import Frozen


class ModelCause(StrEnum):
    BAD_KEY = "model_bad_key"
    UNKNOWN_MODEL = "model_unknown"
    QUOTA = "model_quota"
    RATE_LIMIT = "model_rate_limit"
    CONTEXT_TOO_LONG = "model_context_too_long"
    BAD_REQUEST = "model_bad_request"
    UNREACHABLE = "model_unreachable"
    TIMEOUT = "model_timeout"
    SERVER_ERROR = "model_server_error"
    CUT_SHORT = "model_cut_short"
    TOO_LARGE = "model_too_large"
    CANNOT_SEE = "model_cannot_see"
    NOT_AN_API = "model_not_an_api"  # a redirect, a web page or an unknown path: the base URL is wrong
    OVERLOADED = "model_overloaded"
    MALFORMED_CALL = "model_malformed_call"  # the provider refused a tool call that its model wrote
    OUTPUT_LIMIT = "model_output_limit"  # the model reached it before it had written anything usable


# The provider generated nothing and asks to be called again later.
BUSY_CAUSES = frozenset({ModelCause.RATE_LIMIT, ModelCause.OVERLOADED})


class ModelApi(StrEnum):
    CHAT = "chat"
    RESPONSES = "responses"
    MESSAGES = "messages"

    @property
    def path(self) -> str:
        return "chat/completions" if self is ModelApi.CHAT else self.value


class Endpoint(Frozen):
    base_url: str
    api_key: SecretStr
    api: ModelApi = ModelApi.CHAT
    api_is_chosen: bool = False  # by a person, and not by default


class ToolSpec(Frozen):
    name: str
    description: str
    parameters: dict[str, JsonValue]


class ToolCall(Frozen):
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, which may be malformed

    @property
    def replayable_arguments(self) -> str:
        """The arguments, or `{}` if they are malformed, which some providers refuse in a later request."""
        try:
            return self.arguments if isinstance(from_json(self.arguments), dict) else "{}"
        except ValueError:
            return "{}"


class Image(Frozen):
    media_type: str
    base64: str

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class Turn(Frozen):
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    images: tuple[Image, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    reasoning: str | None = None  # opaque: what the provider needs back within a run


class Prompt(Frozen):
    model: str
    turns: tuple[Turn, ...]
    tools: tuple[ToolSpec, ...] = ()
    max_output_tokens: int | None = None
    thinking: str | None = None
    may_call_tools: bool = True
    cache_key: str | None = None  # names a conversation that will go on, so that its start is worth caching


def with_note(turns: tuple[Turn, ...], note: str) -> tuple[Turn, ...]:
    """Adds to the last turn. Some providers refuse a user's turn that follows a tool's result."""
    return (*turns[:-1], turns[-1].model_copy(update={"text": f"{turns[-1].text}\n\n[RepoDesk: {note}]"}))


class Usage(Frozen):
    input_tokens: int  # cached ones included
    cached_tokens: int
    output_tokens: int
    cache_write_tokens: int = 0  # also within input_tokens


class Billed(Frozen):
    """The result of any call that costs money."""

    usage: Usage | None
    seconds: Decimal | None = None  # of audio, where a provider bills by length


class Completion(Billed):
    turn: Turn
    truncated: bool = False  # the model reached its output limit
    fallback: str | None = None  # the fallback model, if that wrote it
    final_because: str | None = None  # why the model was told to answer now, without tools
    reasoning_outlives_run: bool = False  # the provider wants it back in the thread's later runs too


class Transcript(Billed):
    text: str


@dataclass
class Progress:
    """How far a call got. It outlives a cancelled call, so that what was spent can be estimated."""

    accepted: bool = False
    output_bytes: int = 0  # answer, reasoning and tool calls alike
