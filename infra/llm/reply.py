"""What every API's stream is gathered into: an answer free of reasoning, and calls with unique ids."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from pydantic import BaseModel, Field, JsonValue

from infra.llm.errors import failure_in_stream
from models.failures import CallFailed, Uncertain
from models.frozen import Frozen
from models.providers.completions import Completion, ModelCause, Progress, Prompt, ToolCall, Turn, Usage

MAX_OUTPUT_BYTES = 2 * 2**20  # four times what 128,000 tokens of English take
MAX_TOOL_CALLS = 256
_THINKING_TAGS = ("<think>", "<thinking>", "<thought>")
_BLOCK_TYPES = ("thinking", "redacted_thinking", "text", "tool_use")

M = TypeVar("M", bound=BaseModel)


class ReasoningState(Frozen):
    """The inside of `Turn.reasoning`: whatever the provider wants back with that turn."""

    inline: str = ""  # a leading <think> block
    message: dict[str, JsonValue] = Field(default_factory=dict)  # Chat Completions: fields of the message
    calls: dict[str, JsonValue] = Field(default_factory=dict)  # Chat Completions: `extra_content` by call
    items: list[JsonValue] = Field(default_factory=list)  # Responses: reasoning items
    phase: str | None = None  # Responses: whether the text was commentary or the answer
    # Messages: the thinking blocks, with an empty block where each text or tool call stood among them
    blocks: list[dict[str, JsonValue]] = Field(default_factory=list)
    model: str | None = None  # that wrote it; any other would refuse its signatures

    @property
    def is_only_reasoning(self) -> bool:
        return (
            self.message.keys() <= {"reasoning", "reasoning_content", "reasoning_details"}
            and all(isinstance(item, dict) and item.get("type") == "reasoning" for item in self.items)
            and all(block.get("type") in _BLOCK_TYPES for block in self.blocks)
        )

    @classmethod
    def of(cls, turn: Turn) -> "ReasoningState":
        return cls.model_validate_json(turn.reasoning) if turn.reasoning else _NOTHING


_NOTHING = ReasoningState()


class AnswerText:
    """Sets aside a <think> block that opens the text. A later one is the model talking about the tag."""

    def __init__(self) -> None:
        self.thought: list[str] = []
        self._held = ""
        self._closing: str | None = None
        self._answering = False

    def feed(self, delta: str) -> str:
        """The part of the text that is now known to be answer."""
        if self._answering:
            return delta
        self._held += delta
        while self._closing is None or self._leave_block(self._closing):
            start = self._held.lstrip()
            if tag := next((tag for tag in _THINKING_TAGS if start.startswith(tag)), None):
                self._held, self._closing = start, f"</{tag[1:]}"
            elif any(tag.startswith(start) for tag in _THINKING_TAGS):
                self._held = start
                break
            else:
                self._held, self._answering = "", True
                return start
        return ""

    def rest(self) -> str:
        return "" if self._closing else self._held

    def _leave_block(self, closing: str) -> bool:
        thought, found, after = self._held.partition(closing)
        if found:
            self.thought.append(thought + closing)
            self._held, self._closing = after, None
        else:
            self.thought.append(thought[: -len(closing)])
            self._held = thought[-len(closing) :]
        return bool(found)


class Reply:
    def __init__(self, prompt: Prompt, on_text: Callable[[str], None] | None, progress: Progress) -> None:
        self.finished = False
        self.truncated = False
        self.usage: Usage | None = None
        self._model = prompt.model
        self._half_character = ""
        self._on_text = on_text
        self._progress = progress
        self._answer = AnswerText()
        self._text: list[str] = []
        self._calls: list[ToolCall] = []
        self._ids = {call.id for turn in prompt.turns for call in turn.tool_calls}

    @property
    def has_text(self) -> bool:
        return bool(self._text)

    def count(self, output: str) -> None:
        self._progress.output_bytes += len(output.encode(errors="replace"))
        if self._progress.output_bytes > MAX_OUTPUT_BYTES:
            raise Uncertain(ModelCause.TOO_LARGE)

    def write(self, delta: str) -> None:
        self.count(delta)
        text, self._half_character = self._half_character + delta, ""
        if "\ud800" <= text[-1:] <= "\udbff":  # the next piece should bring the rest of the emoji
            text, self._half_character = text[:-1], text[-1]
        self._show(self._answer.feed(_storable(text)))

    def add_call(self, stated_id: str | None, name: str, arguments: str) -> str:
        check_room_for_call(len(self._calls))
        call_id = _storable(stated_id or "")
        while not call_id or call_id in self._ids:
            # Nine letters and digits is the one form of id that every provider takes.
            call_id = hashlib.sha256(f"{call_id} {len(self._ids)}".encode()).hexdigest()[:9]
        self._ids.add(call_id)
        arguments = _decoded_once(_storable(arguments).strip()) or "{}"
        self._calls.append(ToolCall(id=call_id, name=_storable(name), arguments=arguments))
        return call_id

    def failure(self, error: object) -> CallFailed:
        return failure_in_stream(error, after_output=self._progress.output_bytes > 0)

    def completion(self, carried: ReasoningState) -> Completion:
        if not self.finished:
            raise Uncertain(ModelCause.CUT_SHORT)
        self._show(self._answer.rest())
        state = carried.model_copy(update={"inline": "".join(self._answer.thought)})
        fields = {name: value for name, value in state if value}
        reasoning = json.dumps(fields | {"model": self._model}, ensure_ascii=False, separators=(",", ":"))
        turn = Turn(
            role="assistant",
            text="".join(self._text),
            tool_calls=tuple(self._calls),
            reasoning=_storable(reasoning) if fields else None,
        )
        return Completion(turn=turn, usage=self.usage, truncated=self.truncated)

    def _show(self, text: str) -> None:
        if text:
            self._text.append(text)
            if self._on_text:
                self._on_text(text)


def parse_event(shape: type[M], data: str | bytes) -> M:
    """Parses a stream event with Python's JSON parser, because pydantic's refuses half a surrogate pair."""
    try:
        return shape.model_validate(json.loads(data))
    except (ValueError, RecursionError):
        raise Uncertain(ModelCause.SERVER_ERROR) from None


def check_room_for_call(so_far: int) -> None:
    if so_far >= MAX_TOOL_CALLS:
        raise Uncertain(ModelCause.TOO_LARGE)


def reported_usage(
    input_tokens: int | None, cached: int | None, output_tokens: int | None, written: int | None = 0
) -> Usage | None:
    """None for a report that cannot be true, such as the zeros that some proxies fill in."""
    if (
        input_tokens is None
        or output_tokens is None
        or not (0 < input_tokens < 10**9 and 0 <= output_tokens < 10**9)
    ):
        return None
    cached = min(max(cached or 0, 0), input_tokens)
    written = min(max(written or 0, 0), input_tokens - cached)
    return Usage(
        input_tokens=input_tokens,
        cached_tokens=cached,
        output_tokens=output_tokens,
        cache_write_tokens=written,
    )


def _storable(text: str) -> str:
    """Joins surrogate pairs and replaces lone halves. PostgreSQL holds neither those nor NUL."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "")


def _decoded_once(arguments: str) -> str:
    """Unwraps tool arguments that a model wrote as JSON inside a JSON string."""
    if arguments.startswith('"'):
        with suppress(ValueError):
            return _storable(json.loads(arguments)).strip()
    return arguments
