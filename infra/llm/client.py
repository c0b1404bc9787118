"""The model client. A call ends in a completion, or in a failure that says if it may have been billed."""

import json
from collections.abc import Callable
from contextlib import aclosing
from decimal import Decimal
from functools import partial
from typing import Self

import httpx2
from pydantic import BaseModel, Field, JsonValue

from infra.bounded import bound, read_whole
from infra.llm.chat import ChatStream, chat_request
from infra.llm.dialect import Dialect
from infra.llm.errors import BadRequest, LimitTooHigh
from infra.llm.http import Form, ProviderHttp, address
from infra.llm.messages import MessagesStream, messages_request
from infra.llm.ollama import OllamaWindows
from infra.llm.reply import ReasoningState, Reply, reported_usage
from infra.llm.responses import ResponsesStream, responses_request
from models.failures import Refused, Uncertain
from models.providers.budgets import LEAST_OUTPUT_TOKENS
from models.providers.completions import (
    Completion,
    Endpoint,
    ModelApi,
    ModelCause,
    Progress,
    Prompt,
    Transcript,
)

# A chunk of one token takes about 300 bytes, so this holds the longest output that any model allows.
MAX_STREAM_BYTES = 64 * 2**20
MAX_EVENT_BYTES = 8 * 2**20
_too_large = partial(Uncertain, ModelCause.TOO_LARGE)

Stream = ChatStream | ResponsesStream | MessagesStream
_WriteRequest = Callable[[Prompt, Dialect], dict[str, JsonValue]]
_APIS: dict[ModelApi, tuple[_WriteRequest, Callable[[Reply], Stream]]] = {
    ModelApi.CHAT: (chat_request, ChatStream),
    ModelApi.RESPONSES: (responses_request, ResponsesStream),
    ModelApi.MESSAGES: (messages_request, MessagesStream),
}


class ModelClient:
    def __init__(self, *, silence_seconds: float = 600, max_stream_bytes: int = MAX_STREAM_BYTES) -> None:
        self.http = ProviderHttp(silence_seconds)
        self.ollama = OllamaWindows(self.http)
        self._max_stream_bytes = max_stream_bytes
        self._learnt: dict[tuple[str, str], Dialect] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.http.close()

    async def complete(
        self,
        endpoint: Endpoint,
        prompt: Prompt,
        on_text: Callable[[str], None] | None = None,
        progress: Progress | None = None,
    ) -> Completion:
        """Gives `on_text` each piece of the answer, and never reasoning. Cancelling closes the stream."""
        progress = progress or Progress()
        dialect, prompt = self.dialect(endpoint, prompt.model), _without_foreign_reasoning(prompt)
        while True:
            try:
                completion = await self._stream(endpoint, prompt, dialect, on_text, progress)
                # Only now: an unrelated refusal that says "store" must not turn `store: false` off for good.
                self.remember(endpoint, prompt.model, dialect)
                return completion
            except (BadRequest, LimitTooHigh) as refusal:
                # Not a retry: the provider did nothing, and the next request lacks what it objected to.
                if progress.accepted or (amended := _amended(prompt, dialect, refusal)) == (prompt, dialect):
                    raise Refused(refusal.cause) from None
                prompt, dialect = amended

    def dialect(self, endpoint: Endpoint, model: str) -> Dialect:
        return self._learnt.get((endpoint.base_url, model)) or Dialect.of(endpoint.base_url, model)

    def remember(self, endpoint: Endpoint, model: str, dialect: Dialect) -> None:
        self._learnt[endpoint.base_url, model] = dialect

    async def transcribe(self, endpoint: Endpoint, model: str, audio: bytes, filename: str) -> Transcript:
        """Providers tell the format of `audio` by the extension of `filename`."""
        form = Form({"model": model, "response_format": "json"}, {"file": (filename, audio)})
        url = address(endpoint.base_url, "audio/transcriptions")
        async with self.http.request(url, endpoint.api_key, form) as response:
            body = await read_whole(MAX_EVENT_BYTES, response.aiter_bytes(), _too_large)
            return _Transcription.model_validate_json(body).transcript()

    async def _stream(
        self,
        endpoint: Endpoint,
        prompt: Prompt,
        dialect: Dialect,
        on_text: Callable[[str], None] | None,
        progress: Progress,
    ) -> Completion:
        reply = Reply(prompt, on_text, progress)
        api = dialect.api(endpoint.api)
        write_request, read_stream = _APIS[api]
        stream, body = read_stream(reply), encode_request(write_request(prompt, dialect))
        url = address(endpoint.base_url, api.path, api)
        async with self.http.request(url, endpoint.api_key, body, api=api) as response:
            progress.accepted = True
            await self.read_reply(response, stream, reply)
        completion = stream.completion()
        is_wanted_later = dialect.is_deepseek and bool(completion.turn.reasoning)
        return completion.model_copy(update={"reasoning_outlives_run": is_wanted_later})

    async def read_reply(self, response: httpx2.Response, stream: Stream, reply: Reply) -> None:
        def end() -> None:
            reply.finished |= isinstance(stream, ChatStream)  # Snowflake, for one, names no finish reason

        try:
            await self.read_events(response, stream.take, end)
        except httpx2.TransportError:
            if not reply.finished:  # past the finish marker, only the usage can be missing
                raise

    async def read_events(
        self, response: httpx2.Response, take: Callable[[str], None], end: Callable[[], None] = lambda: None
    ) -> None:
        content_type = response.headers.get("content-type", "").lower()
        if "json" in content_type:
            body = await read_whole(MAX_EVENT_BYTES, response.aiter_bytes(), _too_large)
            return take(body.decode(errors="replace"))
        if "html" in content_type:
            raise Refused(ModelCause.NOT_AN_API)
        response.headers["content-type"] = "text/event-stream"  # some proxies call it plain text
        bound(response, self._max_stream_bytes, _too_large)
        try:
            async with aclosing(aiter(httpx2.EventSource(response, MAX_EVENT_BYTES))) as events:  # type: ignore[type-var]
                async for event in events:
                    if event.data == "[DONE]":
                        end()
                    elif event.data:
                        take(event.data)
        except httpx2.SSEError:
            raise _too_large() from None


def encode_request(request: object) -> bytes:
    return json.dumps(request, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def lower_limit(asked: int | None, refusal: LimitTooHigh) -> int | None:
    """The output limit to ask for instead, or the same if no lower one would help."""
    is_usable = refusal.allowed >= LEAST_OUTPUT_TOKENS and (asked is None or refusal.allowed < asked)
    return refusal.allowed if is_usable else asked


def _amended(prompt: Prompt, dialect: Dialect, refusal: BadRequest | LimitTooHigh) -> tuple[Prompt, Dialect]:
    if isinstance(refusal, LimitTooHigh):
        limit = lower_limit(prompt.max_output_tokens, refusal)
        return prompt.model_copy(update={"max_output_tokens": limit}), dialect
    if refusal.names("signature") or refusal.names("redacted_thinking"):  # Claude disowns earlier thinking
        return _without_foreign_reasoning(prompt, keep=False).model_copy(update={"thinking": None}), dialect
    return prompt, dialect.after(refusal)


def _without_foreign_reasoning(prompt: Prompt, *, keep: bool = True) -> Prompt:
    """A fallback model cannot use another's reasoning. Without `keep`, the model's own goes too."""
    turns = tuple(
        turn
        if keep and ReasoningState.of(turn).model in (None, prompt.model)
        else turn.model_copy(update={"reasoning": None})
        for turn in prompt.turns
    )
    return prompt.model_copy(update={"turns": turns})


class _AudioUsage(BaseModel):
    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: Decimal | None = Field(None, ge=0, le=10**6)


class _Transcription(BaseModel):
    text: str
    usage: _AudioUsage | None = None

    def transcript(self) -> Transcript:
        usage = self.usage or _AudioUsage()
        return Transcript(
            text=self.text.replace("\0", "").strip(),
            usage=reported_usage(usage.input_tokens, 0, usage.output_tokens),
            seconds=usage.seconds,
        )
