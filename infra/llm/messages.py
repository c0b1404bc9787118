"""Anthropic's Messages API: the request for a prompt, and its stream read back."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from pydantic import BaseModel, JsonValue

from infra.llm.dialect import CACHE_MARKER, Dialect
from infra.llm.reply import ReasoningState, Reply, check_room_for_call, parse_event, reported_usage
from models.providers.completions import Completion, Image, Prompt, ToolCall, ToolSpec, Turn
from models.providers.prices import DEFAULT_OUTPUT_TOKENS

Block = dict[str, JsonValue]

_THINKING_BLOCKS = ("thinking", "redacted_thinking")
_LEAST_THINKING_BUDGET = 1024
_THINKING_BUDGETS = {"minimal": 1024, "low": 2048, "medium": 6144, "high": 16_384}
_CUT_OFF = ("max_tokens", "model_context_window_exceeded")


def messages_request(prompt: Prompt, dialect: Dialect) -> dict[str, JsonValue]:
    marks = dialect.cache_marks(prompt)
    system: list[JsonValue] = []
    spoken: list[tuple[str, Block]] = []
    for number, turn in enumerate(prompt.turns):
        blocks = list(_blocks(turn))
        if number in marks and blocks and blocks[-1]["type"] not in _THINKING_BLOCKS:
            blocks[-1] = blocks[-1] | CACHE_MARKER
        if turn.role == "system":
            system += blocks
        else:
            spoken += [("assistant" if turn.role == "assistant" else "user", block) for block in blocks]
    limit = prompt.max_output_tokens or DEFAULT_OUTPUT_TOKENS
    body: dict[str, JsonValue] = {
        "model": prompt.model,
        "max_tokens": limit,
        "stream": True,
        "messages": [
            {"role": role, "content": [block for _, block in group]}
            for role, group in groupby(spoken, key=lambda each: each[0])
        ],
    }
    if system:
        body["system"] = system
    return body | _tools(prompt) | _thinking(prompt.thinking, limit, dialect)


def _tools(prompt: Prompt) -> dict[str, JsonValue]:
    """The request's tool declarations.

    A conversation that holds tool calls must declare tools, even if the model may call none.
    """
    called = sorted({call.name for turn in prompt.turns for call in turn.tool_calls})
    tools = prompt.tools or [ToolSpec(name=n, description="", parameters={"type": "object"}) for n in called]
    if not tools:
        return {}
    declared: JsonValue = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in tools
    ]
    may_call = prompt.tools and prompt.may_call_tools
    return {"tools": declared} if may_call else {"tools": declared, "tool_choice": {"type": "none"}}


def _thinking(level: str | None, limit: int, dialect: Dialect) -> dict[str, JsonValue]:
    if level is None:
        return {}
    if level == "none":
        return {"thinking": {"type": "disabled"}}
    if "adaptive" not in dialect.refused:
        effort = "low" if level == "minimal" else level
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
    budget = min(_THINKING_BUDGETS.get(level, limit), limit * 3 // 4)  # older models take a number
    if budget < _LEAST_THINKING_BUDGET:
        return {}
    return {"thinking": {"type": "enabled", "budget_tokens": budget}}


def _blocks(turn: Turn) -> Iterator[Block]:
    if turn.role == "tool":
        yield {"type": "tool_result", "tool_use_id": _call_id(turn.tool_call_id or ""), "content": turn.text}
        return
    yield from map(_image, turn.images)
    text: Iterator[Block] = iter([{"type": "text", "text": turn.text}] if turn.text.strip() else [])
    calls = map(_tool_use, turn.tool_calls)
    for block in ReasoningState.of(turn).blocks:  # a signature holds only in the order of the reply
        if block["type"] in _THINKING_BLOCKS:
            yield block
        elif following := next(text if block["type"] == "text" else calls, None):
            yield following
    yield from text
    yield from calls


def _image(image: Image) -> Block:
    source: JsonValue = {"type": "base64", "media_type": image.media_type, "data": image.base64}
    return {"type": "image", "source": source}


def _tool_use(call: ToolCall) -> Block:
    arguments = json.loads(call.replayable_arguments)
    return {"type": "tool_use", "id": _call_id(call.id), "name": call.name, "input": arguments}


def _call_id(stated: str) -> str:
    """A tool call's id without the characters that this API refuses, which other providers may use."""
    return "".join(c if (c.isascii() and c.isalnum()) or c in "_-" else "_" for c in stated)


class _Usage(BaseModel):
    input_tokens: int | None = None  # without what was read from the cache or written to it
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class _Block(BaseModel):
    type: str
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    data: str | None = None
    id: str | None = None
    name: str | None = None
    input: JsonValue = None


class _Delta(BaseModel):
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    partial_json: str | None = None
    stop_reason: str | None = None


class _Message(BaseModel):
    content: list[_Block] | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None


class _Event(_Message):
    """It has a message's fields too, because a server that ignores `stream` sends just the message."""

    type: str = ""
    index: int = 0
    message: _Message | None = None
    content_block: _Block | None = None
    delta: _Delta | None = None
    error: JsonValue = None


@dataclass
class _OpenBlock:
    start: _Block
    pieces: list[str] = field(default_factory=list)  # of its thinking or its arguments
    signature: str = ""


class MessagesStream:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._blocks: dict[int, _OpenBlock] = {}
        self._counts: dict[str, int] = {}

    def take(self, data: str | bytes) -> None:
        event = parse_event(_Event, data)
        if event.error:
            raise self._reply.failure(event.error)
        message = event.message or event
        for index, block in enumerate(message.content or ()):
            self._open(index, block)
        if event.content_block:
            self._open(event.index, event.content_block)
        if event.delta and event.type == "content_block_delta":
            self._extend(event.index, event.delta)
        if message.usage:
            self._count(message.usage)
        if stop_reason := message.stop_reason or (event.delta and event.delta.stop_reason):
            self._reply.truncated = stop_reason in _CUT_OFF or (
                stop_reason == "refusal" and self._reply.has_text
            )
        if stop_reason or event.type in ("message", "message_stop"):
            self._reply.finished = True

    def completion(self) -> Completion:
        layout: list[Block] = []
        for block in self._blocks.values():
            start, written = block.start, "".join(block.pieces)
            if start.type == "tool_use":
                self._reply.add_call(start.id, start.name or "", written or json.dumps(start.input or {}))
            if start.type == "thinking":
                layout.append({"type": "thinking", "thinking": written, "signature": block.signature})
            elif start.type == "redacted_thinking":
                layout.append({"type": "redacted_thinking", "data": start.data})
            elif start.type in ("text", "tool_use"):
                layout.append({"type": start.type})
        has_thought = any(block["type"] in _THINKING_BLOCKS for block in layout)
        return self._reply.completion(ReasoningState(blocks=layout if has_thought else []))

    def _open(self, index: int, start: _Block) -> None:
        check_room_for_call(sum(block.start.type == "tool_use" for block in self._blocks.values()))
        check_room_for_call(len(self._blocks) // 4)
        self._blocks[index] = _OpenBlock(start)
        self._reply.count((start.name or "") + (start.data or ""))
        self._extend(index, _Delta(text=start.text, thinking=start.thinking, signature=start.signature))

    def _extend(self, index: int, delta: _Delta) -> None:
        self._reply.write(delta.text or "")
        if block := self._blocks.get(index):
            block.signature = delta.signature or block.signature
            if piece := delta.thinking or delta.partial_json:
                self._reply.count(piece)
                block.pieces.append(piece)

    def _count(self, usage: _Usage) -> None:
        """The input is reported at the start, and the final output only with the stop reason."""
        self._counts |= usage.model_dump(exclude_none=True)
        known = _Usage(**self._counts)
        read, written = known.cache_read_input_tokens or 0, known.cache_creation_input_tokens or 0
        whole_input = (known.input_tokens or 0) + read + written
        self._reply.usage = reported_usage(whole_input, read, known.output_tokens, written)
