"""The Responses API, used statelessly: each request carries the whole conversation and nothing is stored."""

from collections.abc import Iterator

from pydantic import BaseModel, JsonValue

from infra.llm.dialect import MAX_TOOLS, Dialect
from infra.llm.reply import ReasoningState, Reply, parse_event, reported_usage
from models.providers.completions import Completion, Prompt, Turn


def responses_request(prompt: Prompt, dialect: Dialect) -> dict[str, JsonValue]:
    body: dict[str, JsonValue] = {
        "model": prompt.model,
        "input": [item for turn in prompt.turns for item in _items(turn)],
        "stream": True,
        **dialect.optional(
            store=False, include=["reasoning.encrypted_content"], prompt_cache_key=prompt.cache_key
        ),
    }
    if prompt.tools and prompt.may_call_tools:
        # Strict is this API's default, and would make every optional argument required.
        body["tools"] = [
            {"type": "function", **dict(tool), "strict": False} for tool in prompt.tools[:MAX_TOOLS]
        ]
    if prompt.max_output_tokens is not None:
        body["max_output_tokens"] = prompt.max_output_tokens
    if prompt.thinking:
        body["reasoning"] = {"effort": prompt.thinking}
    return body


def _items(turn: Turn) -> Iterator[JsonValue]:
    if turn.role == "tool":
        yield {"type": "function_call_output", "call_id": turn.tool_call_id, "output": turn.text}
        return
    if turn.images:
        parts: list[JsonValue] = [{"type": "input_text", "text": turn.text}] if turn.text else []
        parts += [{"type": "input_image", "image_url": i.data_url, "detail": "auto"} for i in turn.images]
        yield {"role": turn.role, "content": parts}
        return
    carried = ReasoningState.of(turn)
    yield from carried.items
    if turn.text or not turn.tool_calls:
        message: dict[str, JsonValue] = {"role": turn.role, "content": carried.inline + turn.text}
        yield message | {"phase": carried.phase} if carried.phase else message
    for call in turn.tool_calls:
        arguments = call.replayable_arguments
        yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments}


class _Part(BaseModel):
    text: str | None = None
    refusal: str | None = None


class _Item(BaseModel):
    type: str
    call_id: str | None = None
    name: str | None = None
    arguments: str | None = None
    content: list[_Part] | None = None
    encrypted_content: str | None = None
    phase: str | None = None


class _Details(BaseModel):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(BaseModel):
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: _Details | None = None


class _Response(BaseModel):
    status: str | None = None
    output: list[dict[str, JsonValue]] | None = None
    usage: _Usage | None = None
    end_turn: bool | None = None
    error: JsonValue = None


class _Event(BaseModel):
    type: str = ""
    object: str = ""
    delta: JsonValue = None
    item: dict[str, JsonValue] | None = None
    response: _Response | None = None
    error: JsonValue = None
    code: JsonValue = None
    message: JsonValue = None


class ResponsesStream:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._reasoning: list[JsonValue] = []
        self._phase: str | None = None
        self.items: list[dict[str, JsonValue]] = []  # the output, as the provider wrote it
        self.ends_turn: bool | None = None
        self._message_is_open = False

    def take(self, data: str | bytes) -> None:
        event = parse_event(_Event, data)
        if event.type == "error" or event.error:
            raise self._reply.failure(event.error or {"code": event.code, "message": event.message})
        if event.type in ("response.output_text.delta", "response.refusal.delta"):
            self._write(str(event.delta or ""))
        elif isinstance(event.delta, str):
            self._reply.count(event.delta)
        elif event.type == "response.output_item.done" and event.item:
            self._take_item(event.item)
        elif event.type in ("response.completed", "response.incomplete", "response.failed"):
            self._finish(event.type.removeprefix("response."), event.response or _Response())
        elif event.object == "response":  # from a server that ignores `stream`
            response = parse_event(_Response, data)
            self._finish(response.status, response)

    def completion(self) -> Completion:
        return self._reply.completion(ReasoningState(items=self._reasoning, phase=self._phase))

    def _write(self, text: str) -> None:
        if not self._message_is_open and self._reply.has_text:
            self._reply.write("\n\n")
        self._message_is_open = True
        self._reply.write(text)

    def _take_item(self, raw: dict[str, JsonValue]) -> None:
        self.items.append(raw)
        item = _Item.model_validate(raw)
        if item.type == "function_call":
            self._reply.count(item.name or "")
            self._reply.add_call(item.call_id, item.name or "", item.arguments or "")
        elif item.type == "message":
            if not self._message_is_open:
                self._write("".join(part.text or part.refusal or "" for part in item.content or ()))
            self._message_is_open, self._phase = False, item.phase
        elif item.type == "reasoning" and (item.encrypted_content or item.content):
            # With neither, the item is only an id that a provider which stored nothing cannot look up.
            self._reasoning.append({name: value for name, value in raw.items() if name != "status"})

    def _finish(self, status: str | None, response: _Response) -> None:
        if status not in ("completed", "incomplete"):
            raise self._reply.failure(response.error)
        if not self.items:
            for item in response.output or ():
                self._take_item(item)
        if usage := response.usage:
            cache = usage.input_tokens_details or _Details()
            self._reply.usage = reported_usage(
                usage.input_tokens, cache.cached_tokens, usage.output_tokens, cache.cache_write_tokens
            )
        self.ends_turn = response.end_turn
        self._reply.finished = True
        self._reply.truncated = "incomplete" in (status, response.status)
