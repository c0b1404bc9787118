"""The client for one project on one OpenCode server, always on loopback. No call is retried."""

import base64
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp

from infra.bounded import read_whole
from infra.opencode import wire
from models.failures import CallFailed, NotSent, Refused, Uncertain
from models.opencode.types import (
    FileChange,
    Message,
    OpenCodeCause,
    Permission,
    Prompt,
    Request,
    Session,
    Transcript,
    Upload,
    Verdict,
    transcript_of,
)

T = TypeVar("T")

# The first call to a project loads its configuration and plugins, which can take this long.
_CALL = aiohttp.ClientTimeout(total=60)
# OpenCode sends a heartbeat every 10 s.
_STREAM = aiohttp.ClientTimeout(sock_connect=5, sock_read=35)
_FIRST_PAGE = 8
EVENT_BYTES = 64 * 2**20  # one can hold a prompt's files, in base64
REPLY_BYTES = 4 * EVENT_BYTES
# Replies that are too large, or not OpenCode's: another program may hold the port.
_GARBLED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_REFUSALS = {401: OpenCodeCause.BAD_PASSWORD, 404: OpenCodeCause.NOT_FOUND}


def open_http() -> aiohttp.ClientSession:
    """A connection for each call: a kept one that died would make a call that never left look uncertain."""
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True, limit=0))


class OpenCodeClient:
    def __init__(self, http: aiohttp.ClientSession, port: int, folder: str, password: str | None) -> None:
        self.port = port
        self.folder = folder
        self._http = http
        credentials = base64.b64encode(f"opencode:{password}".encode()).decode()
        self._headers = {"Authorization": f"Basic {credentials}"} if password else {}

    async def is_healthy(self, within: float = 5) -> bool:
        limit = aiohttp.ClientTimeout(total=within)
        try:
            return await self._call("GET", "/global/health", lambda raw: raw["healthy"] is True, limit=limit)
        except CallFailed:
            return False

    async def create_session(self, title: str) -> Session:
        return await self._call("POST", "/session", wire.read_session, body={"title": title})

    async def session(self, session_id: str) -> Session:
        return await self._call("GET", _session(session_id), wire.read_session)

    async def sessions(self, limit: int) -> list[Session]:
        """The project's latest sessions, without those of subagents."""
        query = {"roots": "true", "limit": str(limit)}
        return await self._call("GET", "/session", _each(wire.read_session), query=query)

    async def busy_sessions(self) -> set[str]:
        return await self._call(
            "GET", "/session/status", lambda raw: {key for key in raw if raw[key]["type"] != "idle"}
        )

    async def send_prompt(self, session_id: str, prompt: Prompt) -> None:
        parts = [{"type": "text", "text": prompt.text}] if prompt.text else []
        parts += [_file_part(upload) for upload in prompt.uploads]
        stem = prompt.message_id.removeprefix("msg_")
        body: wire.Json = {
            "messageID": prompt.message_id,
            "parts": [{"id": f"prt_{stem}{index:03}", **part} for index, part in enumerate(parts)],
        }
        if prompt.model:
            provider, _, model = prompt.model.partition("/")
            body["model"] = {"providerID": provider, "modelID": model}
        if prompt.agent:
            body["agent"] = prompt.agent
        await self._call("POST", f"{_session(session_id)}/prompt_async", _nothing, body=body)

    async def message(self, session_id: str, message_id: str) -> Message:
        path = f"{_session(session_id)}/message/{_escape(message_id)}"
        return await self._call("GET", path, wire.read_message)

    async def messages(self, session_id: str, limit: int) -> list[Message]:
        """The latest messages, oldest first."""
        path = f"{_session(session_id)}/message"
        return await self._call("GET", path, _each(wire.read_message), query={"limit": str(limit)})

    async def transcript(self, session_id: str, prompt_id: str) -> Transcript | None:
        """Reads only as far back as the prompt, so a long session does not slow its next answer."""
        limit = _FIRST_PAGE
        while True:
            messages = await self.messages(session_id, limit)
            if (found := transcript_of(prompt_id, messages)) or len(messages) < limit:
                return found
            limit *= 4

    async def abort(self, session_id: str) -> None:
        await self._call("POST", f"{_session(session_id)}/abort", _nothing)

    async def pending_requests(self) -> list[Request]:
        """What OpenCode is waiting for.

        Its own lists also keep the requests of turns that were aborted. It refuses to list any permission
        while one of them has an unset field, as a web fetch without a timeout does.
        """
        permissions = await self._call("GET", "/permission", _each(wire.read_permission))
        listed: list[Request] = [
            *permissions,
            *await self._call("GET", "/question", _each(wire.read_questions)),
        ]
        return [request for request in listed if await self.still_waits(request)]

    async def still_waits(self, request: Request) -> bool:
        if request.message_id is None:
            return request.session_id in await self.busy_sessions()
        try:
            return not (await self.message(request.session_id, request.message_id)).completed
        except Refused:
            return False

    async def reply_to_permission(self, request_id: str, verdict: Verdict) -> None:
        await self._call(
            "POST", f"/permission/{_escape(request_id)}/reply", _nothing, body={"reply": verdict}
        )

    async def answer_questions(self, request_id: str, answers: Sequence[Sequence[str]]) -> None:
        await self._call(
            "POST", f"/question/{_escape(request_id)}/reply", _nothing, body={"answers": answers}
        )

    async def reject(self, request: Request) -> None:
        if isinstance(request, Permission):
            await self.reply_to_permission(request.id, Verdict.REJECT)
        else:
            await self._call("POST", f"/question/{_escape(request.id)}/reject", _nothing)

    async def models(self) -> list[str]:
        def read(raw: wire.Json) -> list[str]:
            return sorted(f"{each['id']}/{model}" for each in raw["providers"] for model in each["models"])

        return await self._call("GET", "/config/providers", read)

    async def agents(self) -> list[str]:
        def read(raw: list[wire.Json]) -> list[str]:
            return [each["name"] for each in raw if each["mode"] != "subagent" and not each.get("hidden")]

        return await self._call("GET", "/agent", read)

    async def changes(self) -> list[FileChange] | None:
        """What is not committed yet. None outside a git repository."""
        if not await self._call("GET", "/project/current", lambda raw: raw.get("vcs")):
            return None
        query = {"mode": "git", "context": "3"}
        return await self._call("GET", "/vcs/diff", _each(FileChange.model_validate), query=query)

    async def events(self) -> AsyncGenerator[wire.Event, None]:
        """The events of one connection, until it ends."""
        async with self._request("GET", "/event", _STREAM) as response:
            async for line in _lines(response.content):
                if line.startswith(b"data:") and (event := wire.read_event(json.loads(line[5:]))):
                    yield event

    async def _call(
        self,
        method: str,
        path: str,
        read: Callable[[Any], T],
        *,
        body: wire.Json | None = None,
        query: Mapping[str, str] | None = None,
        limit: aiohttp.ClientTimeout = _CALL,
    ) -> T:
        async with self._request(method, path, limit, body, query) as response:
            content = await read_whole(REPLY_BYTES, response.content.iter_any(), ValueError)
            return read(json.loads(content or b"null"))

    @asynccontextmanager
    async def _request(
        self,
        method: str,
        path: str,
        limit: aiohttp.ClientTimeout,
        body: wire.Json | None = None,
        query: Mapping[str, str] | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with self._http.request(
                method,
                f"http://127.0.0.1:{self.port}{path}",
                params={"directory": self.folder, **(query or {})},
                json=body,
                headers=self._headers,
                timeout=limit,
                allow_redirects=False,
            ) as response:
                if response.status >= 500:
                    raise Uncertain(OpenCodeCause.NO_REPLY)
                if response.status >= 300:
                    raise Refused(_REFUSALS.get(response.status, OpenCodeCause.BAD_REQUEST))
                yield response
        except aiohttp.ClientConnectorError:
            raise NotSent(OpenCodeCause.UNREACHABLE) from None
        except (aiohttp.ClientError, TimeoutError, *_GARBLED):
            raise Uncertain(OpenCodeCause.NO_REPLY) from None


async def _lines(stream: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    """aiohttp's own line reader has a limit that is too low for a photo."""
    line = bytearray()
    async for chunk in stream.iter_any():
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield bytes(line + end)
            line.clear()
        line += rest
        if len(line) > EVENT_BYTES:
            raise ValueError


def _file_part(upload: Upload) -> dict[str, str]:
    url = f"data:{upload.media_type};base64,{base64.b64encode(upload.content).decode()}"
    return {"type": "file", "mime": upload.media_type, "filename": upload.name, "url": url}


def _escape(identifier: str) -> str:
    return quote(identifier, safe="")


def _session(session_id: str) -> str:
    return f"/session/{_escape(session_id)}"


def _each(read: Callable[[wire.Json], T]) -> Callable[[list[wire.Json]], list[T]]:
    return lambda raw: [read(item) for item in raw]


def _nothing(_: object) -> None:
    return None
