"""Chat Completions: builds the request, and parses its stream with each provider's deviations."""

import json
from dataclasses import dataclass, field

from pydantic import BaseModel, JsonValue

from infra.llm.dialect import CACHE_MARKER, MAX_TOOLS, Dialect
from infra.llm.reply import ReasoningState, Reply, check_room_for_call, parse_event, reported_usage
from models.failures import Refused, Uncertain
from models.providers.completions import Completion, ModelCause, Prompt, ToolCall, Turn, Usage

_TEXT_OF = {"reasoning.text": "text", "reasoning.summary": "summary"}
# What Gemini takes in place of a signature, for a call that it did not write in this run.
_NO_SIGNATURE: JsonValue = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def chat_request(prompt: Prompt, dialect: Dialect) -> dict[str, JsonValue]:
    messages = [_message(turn, dialect) for turn in prompt.turns]
    for mark in dialect.cache_marks(prompt) if dialect.is_claude else ():
        _mark_for_cache(messages[mark])
    cache_key = prompt.cache_key if dialect.takes_cache_key else None
    body: dict[str, JsonValue] = {
        "model": prompt.model,
        "messages": list(messages),
        "stream": True,
        **dialect.optional(stream_options={"include_usage": True}, store=False, prompt_cache_key=cache_key),
    }
    # Some servers ignore `tool_choice`, so tools are left out. Claude needs them to read its earlier calls.
    if prompt.tools and (prompt.may_call_tools or dialect.is_claude):
        body["tools"] = [{"type": "function", "function": dict(tool)} for tool in prompt.tools[:MAX_TOOLS]]
        if not prompt.may_call_tools:
            body["tool_choice"] = "none"
    if prompt.max_output_tokens is not None:
        body[dialect.output_limit] = prompt.max_output_tokens
    if prompt.thinking:
        body |= dialect.thinking(prompt.thinking)
    return body


def _message(turn: Turn, dialect: Dialect) -> dict[str, JsonValue]:
    if turn.role == "tool":
        return {"role": "tool", "tool_call_id": turn.tool_call_id, "content": turn.text}
    if turn.images:
        parts: list[JsonValue] = [{"type": "text", "text": turn.text}] if turn.text else []
        parts += [{"type": "image_url", "image_url": {"url": image.data_url}} for image in turn.images]
        return {"role": turn.role, "content": parts}
    carried = ReasoningState.of(turn)
    message = {"role": turn.role, "content": carried.inline + turn.text, **carried.message}
    if turn.role == "assistant" and dialect.host == "api.deepseek.com":
        message.setdefault("reasoning_content", "")  # it refuses a turn that lacks the field
    if turn.tool_calls:
        extras = carried.calls or ({turn.tool_calls[0].id: _NO_SIGNATURE} if dialect.is_gemini else {})
        message["content"] = message["content"] or None
        message["tool_calls"] = [_tool_call(call, extras.get(call.id)) for call in turn.tool_calls]
    return message


def _tool_call(call: ToolCall, extra: JsonValue) -> JsonValue:
    function: JsonValue = {"name": call.name, "arguments": call.replayable_arguments}
    sent: dict[str, JsonValue] = {"id": call.id, "type": "function", "function": function}
    return sent | {"extra_content": extra} if extra else sent


def _mark_for_cache(message: dict[str, JsonValue]) -> None:
    match message["content"]:
        case str(whole) if whole.strip():
            message["content"] = [{"type": "text", "text": whole, **CACHE_MARKER}]
        case [{"type": "text", "text": text}, *images]:
            message["content"] = [{"type": "text", "text": text, **CACHE_MARKER}, *images]


class _Function(BaseModel):
    name: str | None = None
    arguments: JsonValue = None


class _CallDelta(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: JsonValue = None  # Gemini's thought signature


class _Part(BaseModel):
    text: str | None = None


class _Delta(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[dict[str, JsonValue]] | None = None
    tool_calls: list[_CallDelta] | None = None


class _Choice(BaseModel):
    delta: _Delta | None = None
    message: _Delta | None = None  # from a server that ignores `stream`
    finish_reason: str | None = None
    native_finish_reason: str | None = None  # OpenRouter
    error: JsonValue = None


class _Details(BaseModel):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    prompt_cache_hit_tokens: int | None = None  # DeepSeek

    def reported(self) -> Usage | None:
        details, output = self.prompt_tokens_details or _Details(), self.completion_tokens
        if self.total_tokens and self.prompt_tokens:  # Gemini and xAI count reasoning only in the total
            output = max(output or 0, self.total_tokens - self.prompt_tokens)
        cached = self.prompt_cache_hit_tokens or details.cached_tokens
        return reported_usage(self.prompt_tokens, cached, output, details.cache_write_tokens)


class _Chunk(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: JsonValue = None


@dataclass
class _OpenCall:
    index: int | None
    id: str | None
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: JsonValue = None


def _whole(detail: dict[str, JsonValue], pieces: list[str]) -> JsonValue:
    return detail | {_TEXT_OF[str(detail["type"])]: "".join(pieces)} if len(pieces) > 1 else detail


class ChatStream:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._calls: list[_OpenCall] = []
        self._reasoning: dict[str, list[str]] = {}
        self._details: list[tuple[dict[str, JsonValue], list[str]]] = []  # each with its text's pieces

    def take(self, data: str | bytes) -> None:
        chunk = parse_event(_Chunk, data)
        if chunk.usage:
            self._reply.usage = chunk.usage.reported() or self._reply.usage
        if chunk.error and "Token limit reached" in str(chunk.error):  # OpenRouter's word for "length"
            self._reply.finished = self._reply.truncated = True
        elif chunk.error:
            raise self._reply.failure(chunk.error)
        elif chunk.choices:
            self._take_choice(chunk.choices[0])

    def completion(self) -> Completion:
        message: dict[str, JsonValue] = {name: "".join(parts) for name, parts in self._reasoning.items()}
        if self._details:
            message = {"reasoning_details": [_whole(*detail) for detail in self._details]}
        extras = {}
        for call in self._calls:
            call_id = self._reply.add_call(call.id, call.name, "".join(call.arguments))
            if call.extra:
                extras[call_id] = call.extra
        return self._reply.completion(ReasoningState(message=message, calls=extras))

    def _take_choice(self, choice: _Choice) -> None:
        if choice.error:
            raise self._reply.failure(choice.error)
        if delta := choice.delta or choice.message:
            self._take_reasoning(delta)
            content = delta.content or delta.refusal or ""
            self._reply.write(content if isinstance(content, str) else "".join(p.text or "" for p in content))
            for call in delta.tool_calls or ():
                self._take_call(call)
        if "MALFORMED_FUNCTION_CALL" in f"{choice.finish_reason} {choice.native_finish_reason}":  # Gemini
            raise Refused(ModelCause.MALFORMED_CALL)
        if choice.finish_reason in ("error", "abort", "network_error", "insufficient_system_resource"):
            raise Uncertain(ModelCause.CUT_SHORT)
        if choice.finish_reason or (choice.message and not choice.delta):
            self._reply.finished = True
            self._reply.truncated = choice.finish_reason in ("length", "model_length") or (
                choice.finish_reason == "content_filter" and self._reply.has_text
            )

    def _take_reasoning(self, delta: _Delta) -> None:
        name = "reasoning" if delta.reasoning_content is None else "reasoning_content"
        if (text := getattr(delta, name)) is not None:
            self._reasoning.setdefault(name, []).append(text)
            self._reply.count(text)
        for detail in delta.reasoning_details or ():
            self._take_detail(detail)

    def _take_detail(self, detail: dict[str, JsonValue]) -> None:
        """OpenRouter streams a block in pieces, and its signature holds only for the whole."""
        last, pieces = self._details[-1] if self._details else ({}, [])
        key = _TEXT_OF.get(str(detail.get("type")), "")
        piece = str(detail.get(key) or "")
        if key and all(last.get(name) == detail.get(name) for name in ("type", "index")):
            last.update({name: value for name, value in detail.items() if value})
            pieces.append(piece)
        else:
            self._details.append((detail, [piece]))

    def _take_call(self, delta: _CallDelta) -> None:
        function = delta.function or _Function()
        call = self._continued_by(delta, function)
        if call is None:
            check_room_for_call(len(self._calls))
            self._calls.append(call := _OpenCall(delta.index, delta.id))
        call.name = call.name or function.name or ""
        call.extra = delta.extra_content or call.extra
        piece = function.arguments or ""
        call.arguments.append(piece if isinstance(piece, str) else json.dumps(piece))
        self._reply.count((function.name or "") + call.arguments[-1])

    def _continued_by(self, delta: _CallDelta, function: _Function) -> _OpenCall | None:
        """The tool call that this delta continues, or None if it starts a new one.

        Gemini omits `index` and Ollama repeats it, so a name opens a new call once the last is whole.
        """
        call = next((call for call in reversed(self._calls) if delta.index in (None, call.index)), None)
        if call is None or not (function.name and call.name):
            return call
        is_another = function.name != call.name or (delta.id and delta.id != call.id)
        return None if is_another or (function.arguments and _is_whole(call.arguments)) else call


def _is_whole(arguments: list[str]) -> bool:
    if not arguments[-1].rstrip().endswith("}"):
        return False
    try:
        json.loads("".join(arguments))
    except (ValueError, RecursionError):
        return False
    return True
