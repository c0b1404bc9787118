"""A reply as each API streams it, or gives it whole."""

import base64
import re
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from demo.model.calls import Call, Json, Usage, tokens
from demo.model.quirks import Quirks
from demo.model.steps import Say, Use

HALF_WAY: Json = {}  # marks the place in a stream where a gate, a cut or an error strikes


def _new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"


def words(text: str) -> list[str]:
    return re.findall(r"\s*\S{1,40}|\s+", text)


def halves(text: str, quirks: Quirks) -> tuple[list[str], list[str]]:
    pieces = words(text)
    if quirks.splits_emoji:
        units = text.encode("utf-16-le", "surrogatepass")
        pieces = [units[n : n + 2].decode("utf-16-le", "surrogatepass") for n in range(0, len(units), 2)]
    middle = (len(pieces) + 1) // 2
    return pieces[:middle], pieces[middle:]


@dataclass
class Reply:
    call: Call
    say: Say
    quirks: Quirks
    id: str = field(default_factory=lambda: _new_id("resp"))

    def __post_init__(self) -> None:
        say, limit = self.say, self.call.max_output_tokens
        written = tokens(say.reasoning + say.text + "".join(use.tool + use.arguments for use in say.uses))
        self.text, self.truncated = say.text, False
        self.uses = [("call_0" if self.quirks.same_call_id else _new_id("call"), use) for use in say.uses]
        if self.quirks.enforces_schema and "format" in (self.call.body.get("text") or ()):
            self.uses = []
        if limit is not None and written > limit:
            self.text = say.text.encode()[: 4 * limit].decode(errors="ignore")
            self.uses, self.truncated, written = [], True, limit
        self.usage = say.usage or Usage(self.call.input_tokens, written)
        self.signature = base64.b64encode(say.reasoning.encode()).decode()

    @property
    def proof_of_reasoning(self) -> str:
        """What the next request must hold, if this reply both reasons and calls tools."""
        is_plain = self.call.api == "chat" and self.quirks.reasoning in ("reasoning_content", "inline")
        return self.say.reasoning if is_plain else self.signature

    def events(self) -> Iterator[Json]:
        raise NotImplementedError

    def whole(self) -> Json:
        raise NotImplementedError

    def failure(self, error: Json) -> Json:
        raise NotImplementedError


class ChatReply(Reply):
    def events(self) -> Iterator[Json]:
        first, second = halves(self.text, self.quirks)
        yield self._chunk({"role": "assistant", "content": ""})
        yield from map(self._chunk, self._reasoning())
        yield from (self._chunk({"content": word}) for word in first)
        yield HALF_WAY
        yield from (self._chunk({"content": word}) for word in second)
        for index, (key, use) in enumerate(self.uses):
            yield from (self._chunk({"tool_calls": [delta]}) for delta in self._use(index, key, use))
        yield self._chunk({}, self._finish_reason)
        if (self.call.body.get("stream_options") or {}).get("include_usage") and not self.quirks.omits_usage:
            yield self._chunk({}) | {"choices": [], "usage": self._usage}

    def whole(self) -> Json:
        message: Json = {"role": "assistant", "content": self.text}
        if self.uses:
            message["tool_calls"] = [self._whole_use(key, use) for key, use in self.uses]
        choice = {"index": 0, "message": message, "finish_reason": self._finish_reason}
        return self._chunk({}) | {"object": "chat.completion", "choices": [choice], "usage": self._usage}

    def failure(self, error: Json) -> Json:
        return self._chunk({"content": ""}, "error") | {"error": error}

    @property
    def _finish_reason(self) -> str | None:
        if self.quirks.omits_finish_reason:
            return None
        return "length" if self.truncated else "tool_calls" if self.uses else "stop"

    @property
    def _usage(self) -> Json:
        return {
            "prompt_tokens": self.usage.input_tokens,
            "completion_tokens": self.usage.output_tokens,
            "total_tokens": self.usage.input_tokens + self.usage.output_tokens,
            "prompt_tokens_details": {
                "cached_tokens": self.usage.cached_tokens,
                "cache_write_tokens": self.usage.cache_write_tokens,
            },
        }

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> Json:
        return {
            "id": self.id,
            "object": "chat.completion.chunk",
            "created": int(time.time()),
            "model": self.call.body["model"],
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
        }

    def _reasoning(self) -> list[Json]:
        pieces, block = words(self.say.reasoning), {"type": "reasoning.text", "index": 0}
        if not pieces or self.quirks.reasoning == "thought_signature":
            return []
        if self.quirks.reasoning == "inline":
            return [{"content": word} for word in ("<thi", "nk>", *pieces, "</th", "ink>\n\n")]
        if self.quirks.reasoning == "reasoning_details":
            deltas = [{"reasoning": word, "reasoning_details": [block | {"text": word}]} for word in pieces]
            return [*deltas, {"reasoning_details": [block | {"signature": self.signature}]}]
        return [{"reasoning_content": word} for word in pieces]

    def _whole_use(self, key: str, use: Use) -> Json:
        return {"id": key, "type": "function", "function": {"name": use.tool, "arguments": use.arguments}}

    def _use(self, index: int, key: str, use: Use) -> list[Json]:
        whole = self._whole_use(key, use)
        if index == 0 and self.signature and self.quirks.reasoning == "thought_signature":
            whole["extra_content"] = {"google": {"thought_signature": self.signature}}
        if self.quirks.tool_index != "counted":
            return [whole | {"index": 0} if self.quirks.tool_index == "same" else whole]
        opening = whole | {"index": index, "function": {"name": use.tool, "arguments": ""}}
        return [opening, *({"index": index, "function": {"arguments": w}} for w in words(use.arguments))]


class ResponsesReply(Reply):
    def events(self) -> Iterator[Json]:
        whole = self.whole()
        yield {"type": "response.created", "response": self._response("in_progress")}
        if not self.text and self.uses:
            yield HALF_WAY
        for index, item in enumerate(whole["output"]):
            place = {"output_index": index, "item_id": item["id"]}
            empty = {name: type(item[name])() for name in ("content", "arguments", "summary") if name in item}
            yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
            yield from (event if event is HALF_WAY else event | place for event in self._deltas(item))
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
        yield {"type": f"response.{whole['status']}", "response": whole}

    def whole(self) -> Json:
        usage = {
            "input_tokens": self.usage.input_tokens,
            "input_tokens_details": {"cached_tokens": self.usage.cached_tokens},
            "output_tokens": self.usage.output_tokens,
            "output_tokens_details": {"reasoning_tokens": tokens(self.say.reasoning)},
            "total_tokens": self.usage.input_tokens + self.usage.output_tokens,
        }
        return self._response("incomplete" if self.truncated else "completed") | {
            "output": list(self._items()),
            "incomplete_details": {"reason": "max_output_tokens"} if self.truncated else None,
            "usage": None if self.quirks.omits_usage else usage,
        }

    def failure(self, error: Json) -> Json:
        return {"type": "response.failed", "response": self._response("failed") | {"error": error}}

    def _response(self, status: str) -> Json:
        known = {"id": self.id, "object": "response", "model": self.call.body["model"]}
        return known | {"created_at": int(time.time()), "status": status, "output": []}

    def _items(self) -> Iterator[Json]:
        if self.say.reasoning:
            is_wanted = "reasoning.encrypted_content" in self.call.body.get("include", ())
            item: Json = {"id": _new_id("rs"), "type": "reasoning"}
            item["summary"] = [{"type": "summary_text", "text": self.say.reasoning}]
            yield item | {"encrypted_content": self.signature if is_wanted else None}
        if self.text or not self.uses:
            content = [{"type": "output_text", "text": self.text, "annotations": []}]
            yield {"id": _new_id("msg"), "type": "message", "role": "assistant", "content": content}
        free_form = {tool["name"] for tool in self.call.body.get("tools") or () if tool["type"] == "custom"}
        for key, use in self.uses:
            item = {"id": _new_id("fc"), "call_id": key, "name": use.tool}
            if use.tool in free_form:
                yield item | {"type": "custom_tool_call", "input": use.arguments}
            else:
                yield item | {"type": "function_call", "arguments": use.arguments}

    def _deltas(self, item: Json) -> Iterator[Json]:
        if item["type"] == "reasoning":
            kind = "response.reasoning_summary_text.delta"
            yield {"type": kind, "summary_index": 0, "delta": self.say.reasoning}
        elif item["type"] == "function_call":
            yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"]}
        elif item["type"] == "message":
            first, second = halves(self.text, self.quirks)
            event = {"type": "response.output_text.delta", "content_index": 0}
            yield from (event | {"delta": word} for word in first)
            yield HALF_WAY
            yield from (event | {"delta": word} for word in second)
