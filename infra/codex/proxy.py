"""The model proxy for Codex: one key, one model, and every call metered. It ends with its session."""

import asyncio
import contextlib
import hashlib
import json
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from aiohttp import web

from infra.sandbox.jobs import MIB
from models.providers.budgets import InputSize, count_digits

_LARGEST_REQUEST = 32 * MIB
_IMAGE_TOKENS = 1600
# Whatever else a request holds could keep data at the provider, read other responses, or raise the price.
_FIELDS = (
    *("instructions", "input", "tools", "tool_choice", "parallel_tool_calls"),
    *("reasoning", "include", "prompt_cache_key", "text"),
)
_HEADERS = ("x-openai-internal-codex-responses-lite",)
# A tool that the provider runs, such as a web search, would be a way onto the network.
_LOCAL_TOOLS = ("function", "custom", "namespace")


@dataclass(frozen=True)
class ModelRequest:
    """A streamed Responses call."""

    model: str
    size: InputSize
    headers: Mapping[str, str]
    _fields: bytes
    was_cut: bool = False  # to fit the model's context window

    def body(self, max_output_tokens: int | None) -> bytes:
        limit = b'"max_output_tokens": %d, ' % max_output_tokens if max_output_tokens else b""
        return b"{" + limit + self._fields[1:]

    def amended(self, fields: Mapping[str, object], *, was_cut: bool) -> "ModelRequest":
        return replace(_confine(json.dumps(fields).encode(), self.model, self.headers), was_cut=was_cut)

    @property
    def question(self) -> str:
        """A digest of the last message that Codex was given."""
        said = [
            node.get("content") for node in _objects(json.loads(self._fields)) if node.get("role") == "user"
        ]
        return hashlib.sha256(json.dumps(said[-1:]).encode()).hexdigest()


# Returns the provider's whole event stream, or raises to end the turn with that exception.
CallModel = Callable[[ModelRequest], Awaitable[bytes]]


class ModelProxy:
    def __init__(self, model: str, call_model: CallModel) -> None:
        self.key = secrets.token_urlsafe(32)
        self.failure: Exception | None = None
        self._model, self._call_model = model, call_model
        self._one_at_a_time = asyncio.Lock()
        self._calls: set[asyncio.Task[object]] = set()

    @contextlib.asynccontextmanager
    async def door(self, listener: socket.socket) -> AsyncIterator[None]:
        app = web.Application(client_max_size=_LARGEST_REQUEST)
        app.router.add_post("/v1/responses", self._respond)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, auto_decompress=False)
        await runner.setup()
        try:
            await web.SockSite(runner, listener.dup()).start()
            yield
        finally:
            for call in self._calls:
                call.cancel()
            await asyncio.gather(*self._calls, return_exceptions=True)
            await runner.cleanup()

    async def _respond(self, request: web.Request) -> web.Response:
        offered = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(offered, f"Bearer {self.key}".encode()):
            return _refusal(401, "This key is not the task's.")
        call = asyncio.create_task(self._relay(request))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        return await call

    async def _relay(self, request: web.Request) -> web.Response:
        async with self._one_at_a_time:
            headers = {name: request.headers[name] for name in _HEADERS if name in request.headers}
            try:
                confined = _confine(await request.read(), self._model, headers)
            except (ValueError, TypeError, RecursionError) as error:
                return _refusal(403, str(error))
            if self.failure is None:
                try:
                    events = await self._call_model(confined)
                    return web.Response(body=events, content_type="text/event-stream")
                except Exception as failure:
                    self.failure = failure
            return _refusal(403, "RepoDesk has stopped this turn.")


def _confine(raw: bytes, model: str, headers: Mapping[str, str]) -> ModelRequest:
    asked = dict(json.loads(raw))
    if asked.get("model") != model:
        raise ValueError("This key is for another model.")
    body = {name: asked[name] for name in _FIELDS if name in asked}
    nodes = list(_objects(body))
    if any(map(_reaches_out, nodes)):
        raise ValueError("Tools that the provider runs, and content by address or id, are not allowed.")
    fixed = {"model": model, "stream": True, "store": False}
    fields = json.dumps(body | fixed, ensure_ascii=False).encode(errors="replace")
    return ModelRequest(model, _size(fields, nodes), headers, fields)


def _size(fields: bytes, nodes: list[dict[str, object]]) -> InputSize:
    """Estimates the size of a request's input.

    Images and encrypted reasoning take far more bytes than their tokens would as text.
    """
    images = [len(str(node["image_url"])) for node in nodes if "image_url" in node]
    sealed = sum(len(str(node.get("encrypted_content") or "")) for node in nodes)
    results = json.dumps(
        [node["output"] for node in nodes if isinstance(node.get("output"), str)], ensure_ascii=False
    )
    text_bytes = max(len(fields) - sum(images) - sealed // 2, 0)
    return InputSize(
        text_bytes, _IMAGE_TOKENS * len(images), digits=count_digits(results.encode(errors="replace"))
    )


def _objects(value: object) -> Iterator[dict[str, object]]:
    if isinstance(value, dict):
        yield value
        value = [child for name, child in value.items() if name not in ("parameters", "schema")]
    if isinstance(value, list):
        for child in value:
            yield from _objects(child)


def _reaches_out(node: dict[str, object]) -> bool:
    tools = node.get("tools") or []
    return (
        not isinstance(tools, list)
        or any(dict(tool).get("type") not in _LOCAL_TOOLS for tool in tools)
        or not str(node.get("image_url", "data:")).startswith("data:")
        or bool(node.get("file_url") or node.get("file_id"))
        or node.get("type") == "item_reference"
    )


def _refusal(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"message": message, "type": "invalid_request_error"}}, status=status)
