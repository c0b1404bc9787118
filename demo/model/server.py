"""A provider of all three APIs, on loopback, that answers from scripts and meters what it writes."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from aiohttp import web

from demo.model.cache import PromptCache
from demo.model.calls import ApiError, Call, Json, Usage, check_call, read_call, tokens
from demo.model.messages import MessagesReply, check_messages, error_body, read_messages
from demo.model.ollama import Ollama
from demo.model.quirks import Quirks
from demo.model.scripted import scripted_model
from demo.model.steps import Say, Step, resolve
from demo.model.wire import HALF_WAY, ChatReply, Reply, ResponsesReply
from demo.standin import Fault, StandIn

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
_CUT = web.RequestKey("cut", bool)
_REPLIES: dict[str, type[Reply]] = {"chat": ChatReply, "responses": ResponsesReply, "messages": MessagesReply}
_AUDIO_FORMATS = (".flac", ".m4a", ".mp3", ".mp4", ".mpeg", ".mpga", ".oga", ".ogg", ".wav", ".webm")


@dataclass(frozen=True)
class Recording:
    model: str
    filename: str
    audio: bytes
    usage: Usage
    at: float = field(default_factory=time.monotonic)


@dataclass
class Cut(Fault):
    """The model answers, and is paid, but its stream ends half-way."""

    async def strike(self, request: web.Request) -> None:
        request[_CUT] = True


class ModelStandIn(StandIn):
    """Fault operations: "chat", "responses", "messages", "transcription", "models" and "pricing"."""

    def __init__(
        self,
        port: int = 0,
        *,
        api_key: str = "sk-stand-in-model-key",
        model: str = "scripted-demo",
        context_limit: int | None = None,
        quirks: Quirks | None = None,
        pace: float = 0,
    ) -> None:
        super().__init__(port)
        self.api_key = api_key
        self.model = model
        self.transcription_model = "whisper-1"
        self.models: dict[str, Json] = {model: {}, self.transcription_model: {}}  # id: more of its listing
        self.pricing: Json | None = None  # New API's /api/pricing
        self.context_limit = context_limit
        self.quirks = quirks or Quirks()
        self.pace = pace  # seconds between words, where a step names none
        self.default: Step = scripted_model
        self.calls: list[Call] = []
        self.recordings: list[Recording] = []
        self._scripts: list[tuple[str, tuple[Step, ...]]] = []
        self._speech: dict[bytes, str] = {}
        self._owed_reasoning: dict[str, str] = {}
        self._cache = PromptCache()
        self.ollama = Ollama(self.app)
        self.app.middlewares.append(_errors_as_json)
        self.app.router.add_post("/v1/chat/completions", partial(self._complete, "chat"))
        self.app.router.add_post("/v1/responses", partial(self._complete, "responses"))
        self.app.router.add_post("/v1/messages", partial(self._complete, "messages"))
        self.app.router.add_post("/v1/audio/transcriptions", self._transcription)
        self.app.router.add_get("/v1/models", self._models)
        self.app.router.add_get("/api/pricing", self._pricing)

    @property
    def base_url(self) -> str:
        return f"{self.url}/v1"

    def on(self, about: str, first: Step, *later: Step) -> None:
        """Scripts the questions that contain `about`. The newest script wins, and its last step repeats."""
        self._scripts.append((about, (first, *later)))

    def hears(self, audio: bytes, text: str) -> None:
        self._speech[audio] = text

    def calls_about(self, about: str) -> list[Call]:
        return [call for call in self.calls if about in call.question]

    async def _complete(self, api: str, request: web.Request) -> web.StreamResponse:
        if api not in self.quirks.apis:
            raise web.HTTPNotFound
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = read_call(api, await request.read(), headers, read_messages if api == "messages" else None)
        self.calls.append(call)
        self.changed()
        return await self.serve(api, request, call.body, partial(self._answer, request, call))

    async def _answer(self, request: web.Request, call: Call) -> web.StreamResponse:
        try:
            self._check(request, call)
        except ApiError as error:
            call.refused = str(error)
            raise
        self.ollama.truncate(call)
        say = await resolve(self._step_for(call), call)
        say = replace(say, cut=True) if request.get(_CUT) else say
        reply = _REPLIES[call.api](call, say, self.quirks)
        if self.quirks.caches:
            reply.usage = self._cache.apply(call, reply.usage)
        call.usage = reply.usage
        if say.reasoning and reply.uses:
            self._owed_reasoning[reply.uses[0][0]] = reply.proof_of_reasoning
        if say.delay:
            await asyncio.sleep(say.delay)
        if not call.body.get("stream"):
            return web.json_response(reply.whole())
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        try:
            await response.prepare(request)
            await self._stream(request, response, reply)
        except ConnectionError:
            call.abandoned = True
        return response

    def _step_for(self, call: Call) -> Step:
        steps = next((steps for about, steps in reversed(self._scripts) if about in call.question), None)
        return steps[min(call.step, len(steps) - 1)] if steps else self.default

    async def _stream(self, request: web.Request, response: web.StreamResponse, reply: Reply) -> None:
        say, pace, unsent = reply.say, reply.say.pace or self.pace, bytearray()
        for event in reply.events():
            if event is not HALF_WAY:
                unsent += _frame(event)
            if pace or (event is HALF_WAY and say.gate):
                await response.write(bytes(unsent))
                unsent.clear()
                await asyncio.sleep(pace)
            if event is HALF_WAY and say.gate:
                await self._pause(request, reply.call, say)
            if event is HALF_WAY and (say.cut or say.error):
                await response.write_eof(
                    bytes(unsent) + (_frame(reply.failure(say.error)) if say.error else b"")
                )
                return
        await response.write_eof(bytes(unsent) + (b"data: [DONE]\n\n" if reply.call.api == "chat" else b""))

    async def _pause(self, request: web.Request, call: Call, say: Say) -> None:
        call.paused = True
        self.changed()
        while say.gate and not say.gate.is_set():
            if request.transport is None:
                raise ConnectionResetError
            with suppress(TimeoutError):
                await asyncio.wait_for(say.gate.wait(), 0.05)

    def _check(self, request: web.Request, call: Call) -> None:
        self._check_key(request)
        if call.api == "messages" and call.body.get("model") not in self.models:
            raise ApiError(f"model: {call.body.get('model')}", 404)
        self._check_model(call.body.get("model"))
        if refused := next((name for name in self.quirks.refuses if name in call.body), None):
            advice = " Use 'max_completion_tokens' instead." if refused == "max_tokens" else ""
            raise ApiError(f"Unsupported parameter: '{refused}'.{advice}", code="unsupported_parameter")
        check_call(call)
        if call.api == "messages":
            check_messages(call, self.quirks)
        if self.quirks.tools_need_responses and call.api == "chat" and call.tools:
            said = "Function tools with reasoning_effort are not supported in /v1/chat/completions."
            raise ApiError(f"{said} Please use /v1/responses instead.")
        if (affordable := self.quirks.affordable_tokens) and (call.max_output_tokens or 65_536) > affordable:
            asked = f"You requested up to {call.max_output_tokens} tokens, but can only afford {affordable}."
            raise ApiError(f"This request requires more credits, or fewer max_tokens. {asked}", 402)
        if self.quirks.blind and call.images:
            raise ApiError("Invalid content type. image_url is only supported by certain models.")
        for message in call.messages if self.quirks.wants_all_reasoning else call.since_question:
            owed = self._owed_reasoning.get(message.uses[0][0]) if message.uses else None
            if owed and json.dumps(owed)[1:-1] not in json.dumps(message.raw):
                raise ApiError("The reasoning of a tool call must be passed back to the API.")
        if self.context_limit and call.input_tokens + (call.max_output_tokens or 0) > self.context_limit:
            said = f"This model's maximum context length is {self.context_limit} tokens."
            if call.api == "messages":
                said = f"prompt is too long: {call.input_tokens} tokens > {self.context_limit} maximum"
            raise ApiError(said, code="context_length_exceeded")

    def _check_key(self, request: web.Request) -> None:
        if _speaks_messages(request) or self.quirks.apis == ("messages",):
            if self.api_key and request.headers.get("x-api-key") != self.api_key:
                raise ApiError("invalid x-api-key", 401)
        elif self.api_key and request.headers.get("Authorization") != f"Bearer {self.api_key}":
            raise ApiError("Incorrect API key provided.", 401, "invalid_api_key")

    def _check_model(self, model: object) -> None:
        if model not in self.models:
            raise ApiError(f"The model `{model}` does not exist.", 404, "model_not_found")

    async def _transcription(self, request: web.Request) -> web.StreamResponse:
        form = await request.post()

        async def transcribe() -> web.StreamResponse:
            self._check_key(request)
            self._check_model(form.get("model"))
            file = form.get("file")
            if not isinstance(file, web.FileField) or not file.filename.endswith(_AUDIO_FORMATS):
                raise ApiError(f"Invalid file format. Supported formats: {_AUDIO_FORMATS}")
            with file.file:
                audio = file.file.read()
            if len(audio) > 25 * 2**20:
                raise ApiError("Maximum content size limit exceeded.", 413)
            text = self._speech.get(audio, "What is this repository?")
            usage = Usage(len(audio) // 400 + 1, tokens(text))
            self.recordings.append(Recording(str(form["model"]), file.filename, audio, usage))
            counted = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
            return web.json_response({"text": text, "usage": {"type": "tokens", **counted}})

        return await self.serve("transcription", request, form, transcribe)

    async def _models(self, request: web.Request) -> web.StreamResponse:
        async def listing() -> web.StreamResponse:
            self._check_key(request)
            data = [{"id": name, "object": "model", **more} for name, more in self.models.items()]
            return web.json_response({"object": "list", "data": data})

        return await self.serve("models", request, {}, listing)

    async def _pricing(self, request: web.Request) -> web.StreamResponse:
        async def pricing() -> web.StreamResponse:
            return web.json_response(self.pricing) if self.pricing else web.Response(status=404)

        return await self.serve("pricing", request, {}, pricing)


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ApiError as error:
        body = error_body(error) if _speaks_messages(request) else error.body
        return web.json_response(body, status=error.status)


def _speaks_messages(request: web.Request) -> bool:
    return request.path == "/v1/messages" or "anthropic-version" in request.headers


def _frame(event: Json) -> bytes:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()
