"""Anthropic's Messages API: how it reads a request, what it refuses, and how it streams a reply."""

import json
import re
from collections.abc import Iterator

from demo.model.calls import ApiError, Call, Json, Message
from demo.model.quirks import Quirks
from demo.model.wire import HALF_WAY, Reply, halves, words

_PARAMETERS = {
    *("model", "max_tokens", "messages", "system", "stream", "tools", "tool_choice", "thinking"),
    *("output_config", "metadata", "temperature", "stop_sequences", "cache_control"),
}
_ERROR_TYPES = {401: "authentication_error", 404: "not_found_error"}


def error_body(error: ApiError) -> Json:
    kind = _ERROR_TYPES.get(error.status, "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": str(error)}}


def read_messages(body: Json) -> Iterator[Message]:
    """Each block of a user's message counts as a message, as it would in the other APIs."""
    for block in _blocks(body.get("system") or []):
        yield Message("system", block["text"], raw=[block])
    for raw in body["messages"]:
        if raw["role"] not in ("user", "assistant"):
            raise ApiError(f'messages: Unexpected role "{raw["role"]}".')
        blocks = _blocks(raw["content"])
        if raw["role"] == "assistant":
            text = "".join(block.get("text", "") for block in blocks)
            uses = [(b["id"], b["name"], json.dumps(b["input"])) for b in blocks if b["type"] == "tool_use"]
            yield Message("assistant", text, uses=uses, raw=blocks)
        else:
            yield from _user_messages(blocks)


def _blocks(content: str | list[Json]) -> list[Json]:
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
        raise ApiError("messages: text content blocks must contain non-whitespace text")
    return blocks


def _user_messages(blocks: list[Json]) -> Iterator[Message]:
    images = []
    for block in blocks:
        if block["type"] == "tool_result":
            yield Message("tool", block["content"], answers=block["tool_use_id"], raw=[block])
        elif block["type"] == "image":
            images.append(f"data:{block['source']['media_type']};base64,{block['source']['data']}")
        else:
            yield Message("user", block["text"], images, raw=[block])
            images = []
    if images:
        yield Message("user", "", images, raw=blocks[-1:])


def check_messages(call: Call, quirks: Quirks) -> None:
    body, thinking = call.body, call.body.get("thinking") or {}
    if "anthropic-version" not in call.headers:
        raise ApiError("anthropic-version: header is required")
    if unknown := body.keys() - _PARAMETERS:
        raise ApiError(f"{min(unknown)}: Extra inputs are not permitted")
    if "max_tokens" not in body:
        raise ApiError("max_tokens: Field required")
    if call.messages[-1].role == "assistant":
        raise ApiError("This model does not support assistant message prefill.")
    uses = [use for message in call.messages for use in message.uses]
    if uses and not body.get("tools"):
        raise ApiError("Requests which include `tool_use` or `tool_result` blocks must define `tools`.")
    if any(not re.fullmatch(r"[\w-]+", key, re.A) for key, _, _ in uses):
        raise ApiError("tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'")
    if thinking.get("type") == "adaptive" and quirks.thinks_by_budget:
        raise ApiError("adaptive thinking is not supported on this model")
    if thinking.get("type") == "enabled" and not 1024 <= thinking["budget_tokens"] < body["max_tokens"]:
        raise ApiError("`max_tokens` must be greater than `thinking.budget_tokens`.")


class MessagesReply(Reply):
    def events(self) -> Iterator[Json]:
        whole, arguments = self.whole(), iter(use.arguments for _, use in self.uses)
        usage = whole["usage"] and whole["usage"] | {"output_tokens": 1}
        yield {
            "type": "message_start",
            "message": whole | {"content": [], "stop_reason": None, "usage": usage},
        }
        yield {"type": "ping"}
        if not self.text:
            yield HALF_WAY
        for index, block in enumerate(whole["content"]):
            empty = {name: type(block[name])() for name in block.keys() - {"type", "id", "name"}}
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            for delta in self._deltas(block, arguments):
                event = {"type": "content_block_delta", "index": index, "delta": delta}
                yield delta if delta is HALF_WAY else event
            yield {"type": "content_block_stop", "index": index}
        written = None if self.quirks.omits_usage else {"output_tokens": self.usage.output_tokens}
        yield {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": written}
        yield {"type": "message_stop"}

    def whole(self) -> Json:
        content: list[Json] = []
        if self.say.reasoning:
            content.append({"type": "thinking", "thinking": self.say.reasoning, "signature": self.signature})
        if self.text:
            content.append({"type": "text", "text": self.text})
        content += [{"type": "tool_use", "id": key, "name": use.tool, "input": {}} for key, use in self.uses]
        if not self.call.body.get("stream"):
            for block, (_, use) in zip(content[len(content) - len(self.uses) :], self.uses, strict=True):
                block["input"] = json.loads(use.arguments)
        counted = self.usage
        usage = {
            "input_tokens": counted.input_tokens - counted.cached_tokens - counted.cache_write_tokens,
            "cache_read_input_tokens": counted.cached_tokens,
            "cache_creation_input_tokens": counted.cache_write_tokens,
            "output_tokens": counted.output_tokens,
        }
        return {
            "id": self.id,
            "type": "message",
            "role": "assistant",
            "model": self.call.body["model"],
            "content": content,
            "stop_reason": "max_tokens" if self.truncated else "tool_use" if self.uses else "end_turn",
            "usage": None if self.quirks.omits_usage else usage,
        }

    def failure(self, error: Json) -> Json:
        return {"type": "error", "error": error}

    def _deltas(self, block: Json, arguments: Iterator[str]) -> Iterator[Json]:
        if block["type"] == "thinking":
            yield from ({"type": "thinking_delta", "thinking": word} for word in words(block["thinking"]))
            yield {"type": "signature_delta", "signature": block["signature"]}
        elif block["type"] == "tool_use":
            pieces = ["", *words(next(arguments))]
            yield from ({"type": "input_json_delta", "partial_json": piece} for piece in pieces)
        else:
            first, second = halves(self.text, self.quirks)
            yield from ({"type": "text_delta", "text": word} for word in first)
            yield HALF_WAY
            yield from ({"type": "text_delta", "text": word} for word in second)
