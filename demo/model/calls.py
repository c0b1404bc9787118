"""One view of a request for every API, refused for the same mistakes as the real ones refuse."""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

Json = dict[str, Any]
_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant", "tool": "tool"}
_REASONING = ("reasoning_content", "reasoning_details", "encrypted_content", "signature")
_PARTS = {
    "chat": {"text", "image_url", "refusal", "file", "input_audio"},
    "responses": {"input_text", "output_text", "input_image", "input_file", "refusal"},
}


class ApiError(Exception):
    def __init__(self, message: str, status: int = 400, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.body = {"error": {"message": message, "type": "invalid_request_error", "code": code}}


class Turn(NamedTuple):
    role: str
    text: str


class Usage(NamedTuple):
    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    cache_write_tokens: int = 0


class Exchange(NamedTuple):
    tool: str
    arguments: str
    result: str


@dataclass
class Message:
    role: str
    text: str = ""
    images: list[str] = field(default_factory=list)
    uses: list[tuple[str, str, str]] = field(default_factory=list)  # id, tool, arguments
    answers: str | None = None  # the id of the use that this is the result of
    raw: list[Json] = field(default_factory=list)

    @property
    def is_marked(self) -> bool:
        """Whether it asks for the prompt to be cached up to here."""
        parts = [part for raw in self.raw if isinstance(raw.get("content"), list) for part in raw["content"]]
        return any("cache_control" in block for block in (*self.raw, *parts))

    @property
    def thought(self) -> list[object]:
        return [raw[name] for raw in self.raw for name in _REASONING if raw.get(name)]


Reader = Callable[[Json], Iterable[Message]]


def tokens(text: str) -> int:
    return -(-len(text.encode(errors="replace")) // 4)


@dataclass
class Call:
    api: str
    body: Json = field(repr=False)
    raw: bytes = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    messages: list[Message]
    at: float = field(default_factory=time.monotonic)
    usage: Usage | None = None  # None until the model has begun to answer
    refused: str | None = None
    paused: bool = False  # it has reached its gate
    abandoned: bool = False  # the client hung up before the end
    was_truncated: bool = False  # its start was dropped to fit Ollama's window

    @property
    def turns(self) -> list[Turn]:
        return [Turn(message.role, message.text) for message in self.messages]

    @cached_property
    def question(self) -> str:
        return next((m.text for m in reversed(self.messages) if m.role == "user"), "")

    @property
    def system(self) -> str:
        return "\n".join(message.text for message in self.messages if message.role == "system")

    @property
    def images(self) -> list[str]:
        return [url for message in self.messages for url in message.images]

    @property
    def since_question(self) -> list[Message]:
        asked = max((n for n, message in enumerate(self.messages) if message.role == "user"), default=-1)
        return self.messages[asked + 1 :]

    @property
    def step(self) -> int:
        return sum(message.role == "assistant" for message in self.since_question)

    @property
    def exchanges(self) -> list[Exchange]:
        """Each tool call since the question, with its result."""
        recent = self.since_question
        results = {message.answers: message.text for message in recent}
        return [Exchange(tool, sent, results[key]) for m in recent for key, tool, sent in m.uses]

    @property
    def tool_results(self) -> list[str]:
        return [message.text for message in self.since_question if message.role == "tool"]

    @property
    def tools(self) -> list[str]:
        """Those that the model may call."""
        declared = self.body.get("tools") or ()
        may_call = self.body.get("tool_choice") not in ("none", {"type": "none"})
        return [tool.get("function", tool).get("name") or tool["type"] for tool in declared if may_call]

    @property
    def text(self) -> str:
        return "\n".join(text for m in self.messages for text in (m.text, *(use[2] for use in m.uses)))

    @property
    def input_tokens(self) -> int:
        tools = json.dumps(self.body["tools"]) if self.body.get("tools") else ""
        return tokens(self.text + tools) + 3 * len(self.messages) + 765 * len(self.images)

    @property
    def max_output_tokens(self) -> int | None:
        names = ("max_output_tokens", "max_completion_tokens", "max_tokens")
        return next((self.body[name] for name in names if self.body.get(name) is not None), None)


def read_call(api: str, raw: bytes, headers: dict[str, str], read: Reader | None = None) -> Call:
    try:
        body = json.loads(raw)
        messages = list((read or (_chat_messages if api == "chat" else _response_messages))(body))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ApiError(f"The request body is malformed: {error!r}") from None
    return Call(api, body, raw, headers, messages)


def check_call(call: Call) -> None:
    if not call.messages:
        raise ApiError("The conversation is empty.")
    least = 16 if call.api == "responses" else 1
    if call.max_output_tokens is not None and call.max_output_tokens < least:
        raise ApiError(f"The output limit is below the minimum value of {least}.")
    if call.api == "chat" and call.body.get("tools") == []:
        raise ApiError("Invalid 'tools': empty array.")
    if call.api != "messages" and len(call.body.get("tools") or ()) > 128:
        raise ApiError("Invalid 'tools': array too long. Expected an array with maximum length 128.")
    if sum(message.is_marked for message in call.messages) > 4:
        raise ApiError("A maximum of 4 blocks with cache_control may be provided.")
    for tool in call.body.get("tools") or ():
        declared = tool.get("function", {}) if call.api == "chat" else tool
        if tool.get("type") == "function" and not re.fullmatch(
            r"[\w-]{1,64}", declared.get("name", ""), re.A
        ):
            raise ApiError("Invalid tool name: it must match '^[a-zA-Z0-9_-]{1,64}$'.")
    _check_tool_results(call.messages)


def _check_tool_results(messages: list[Message]) -> None:
    waiting: set[str] = set()
    seen: set[str] = set()
    for message in [*messages, Message("end")]:
        if message.role == "tool":
            if message.answers not in waiting:
                raise ApiError(f"No tool call found for the result with id {message.answers}.")
            waiting.remove(message.answers)
        elif waiting:
            raise ApiError(f"No tool output found for function call {min(waiting)}.")
        for key, _, _ in message.uses:
            if key in seen:
                raise ApiError(f"Duplicate tool call id {key}.")
            seen.add(key)
            waiting.add(key)


def _message(api: str, role: str, content: Any, raw: Json) -> Message:
    parts = [] if isinstance(content, str) else content
    if unknown := {part["type"] for part in parts} - _PARTS[api]:
        raise ApiError(f"Invalid content type: {min(unknown)}.")
    text = content if isinstance(content, str) else "\n".join(p["text"] for p in parts if "text" in p)
    images = [part["image_url"] for part in parts if "image_url" in part]
    return Message(_ROLES[role], text, [i["url"] if api == "chat" else i for i in images], raw=[raw])


def _chat_messages(body: Json) -> Iterator[Message]:
    for raw in body["messages"]:
        uses = raw.get("tool_calls") or ()
        message = _message("chat", raw["role"], (raw.get("content") or "") if uses else raw["content"], raw)
        message.uses = [(use["id"], use["function"]["name"], use["function"]["arguments"]) for use in uses]
        message.answers = raw.get("tool_call_id")
        yield message


def _response_messages(body: Json) -> list[Message]:
    messages = [Message("system", body["instructions"])] if body.get("instructions") else []
    items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
    for message in filter(None, map(_response_item, items)):
        if messages and message.role == messages[-1].role == "assistant":  # items of one reply
            messages[-1].text += message.text
            messages[-1].uses += message.uses
            messages[-1].raw += message.raw
        else:
            messages.append(message)
    return messages


def _response_item(item: Json) -> Message | None:
    match item.get("type", "message"):
        case "message":
            return _message("responses", item["role"], item["content"], item)
        case "function_call" | "custom_tool_call":
            sent = item["arguments"] if item["type"] == "function_call" else item["input"]
            return Message("assistant", uses=[(item["call_id"], item["name"], sent)], raw=[item])
        case "function_call_output" | "custom_tool_call_output":
            message = _message("responses", "tool", item["output"], item)
            message.answers = item["call_id"]
            return message
        case "reasoning":
            if not item.get("encrypted_content"):
                raise ApiError("Item not found. Items are not persisted when `store` is false.", 404)
            return Message("assistant", raw=[item])
    return None
