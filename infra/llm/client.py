"""The model client. A call ends in a completion, or in a failure that says if it may have been billed."""

import json
from collections.abc import Callable
from contextlib import aclosing
from decimal import Decimal
from functools import partial
from typing import Self

import httpx2
from pydantic import BaseModel, Field

from infra.bounded import bound, read_whole
from infra.llm.chat import ChatStream, chat_request
from infra.llm.dialect import Dialect
from infra.llm.errors import BadRequest
from infra.llm.http import Form, ProviderHttp, address
from infra.llm.reply import Reply, reported_usage
from infra.llm.responses import ResponsesStream, responses_request
from models.failures import Refused, Uncertain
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


class ModelClient:
    def __init__(self, *, silence_seconds: float = 600, max_stream_bytes: int = MAX_STREAM_BYTES) -> None:
        self.http = ProviderHttp(silence_seconds)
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
        key = (endpoint.base_url, prompt.model)
        dialect = self._learnt.get(key) or Dialect.of(endpoint.base_url)
        while True:
            try:
                completion = await self._stream(endpoint, prompt, dialect, on_text, progress)
                # Only now: an unrelated refusal that says "store" must not turn `store: false` off for good.
                self._learnt[key] = dialect
                return completion
            except BadRequest as refusal:
                # Not a retry: the provider did nothing, and the next request lacks what it objected to.
                if progress.accepted or (plainer := dialect.after(refusal)) == dialect:
                    raise Refused(refusal.cause) from None
                dialect = plainer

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
        stream: ChatStream | ResponsesStream
        if endpoint.api is ModelApi.CHAT:
            path, request, stream = "chat/completions", chat_request(prompt, dialect), ChatStream(reply)
        else:
            path, request, stream = "responses", responses_request(prompt, dialect), ResponsesStream(reply)
        body = json.dumps(request, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
        async with self.http.request(address(endpoint.base_url, path), endpoint.api_key, body) as response:
            progress.accepted = True
            try:
                await self.read_events(response, stream.take)
            except httpx2.TransportError:
                if not reply.finished:  # past the finish marker, only the usage can be missing
                    raise
        return stream.completion()

    async def read_events(self, response: httpx2.Response, take: Callable[[str], None]) -> None:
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
                    if event.data and event.data != "[DONE]":
                        take(event.data)
        except httpx2.SSEError:
            raise _too_large() from None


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
