"""OpenCode's API for one project, in RepoDesk's own terms."""

import asyncio
import base64
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import TypeVar
from urllib.parse import quote

import aiohttp

from infra.opencode import wire
from infra.opencode.transport import EVENT_BYTES, REPLY_BYTES, Transport, open_http
from models.failures import CallFailed, Refused
from models.opencode.permissions import Agent
from models.opencode.types import (
    Exchange,
    FileChange,
    Message,
    Permission,
    Prompt,
    Request,
    Session,
    SlashCommand,
    Transcript,
    Upload,
    Verdict,
    last_exchange_in,
    transcript_of,
)

__all__ = ["EVENT_BYTES", "REPLY_BYTES", "OpenCodeClient", "open_http"]

T = TypeVar("T")

# OpenCode sends a heartbeat every 10 s.
_STREAM = aiohttp.ClientTimeout(sock_connect=5, sock_read=35)
_FIRST_PAGE = 8
_BEGIN_POLL_SECONDS = 0.2


class OpenCodeClient(Transport):
    async def is_healthy(self, within: float = 5) -> bool:
        limit = aiohttp.ClientTimeout(total=within)
        try:
            return await self._call("GET", "/global/health", lambda raw: raw["healthy"] is True, limit=limit)
        except CallFailed:
            return False

    async def create_session(self, title: str = "") -> Session:
        """Creates a session. Without a title, OpenCode makes one from the first prompt."""
        return await self._call("POST", "/session", wire.read_session, body={"title": title} if title else {})

    async def rename(self, session_id: str, title: str) -> None:
        await self._call("PATCH", _session(session_id), _nothing, body={"title": title})

    async def fork(self, session: Session) -> Session:
        body = {"messageID": session.undone_from} if session.undone_from else {}
        return await self._call("POST", f"{_session(session.id)}/fork", wire.read_session, body=body)

    async def undo_from(self, session_id: str, prompt_id: str) -> None:
        """Hides the prompt and all after it, and restores the files that they changed."""
        await self._call("POST", f"{_session(session_id)}/revert", _nothing, body={"messageID": prompt_id})

    async def redo(self, session_id: str) -> None:
        await self._call("POST", f"{_session(session_id)}/unrevert", _nothing)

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
            body["model"] = _model(prompt.model)
        body |= _given(agent=prompt.agent, variant=prompt.variant)
        await self._call("POST", f"{_session(session_id)}/prompt_async", _nothing, body=body)

    async def send_command(self, session_id: str, name: str, prompt: Prompt) -> None:
        """The prompt's text is the command's arguments."""
        body: wire.Json = {
            "messageID": prompt.message_id,
            "command": name,
            "arguments": prompt.text,
            "parts": [_file_part(upload) for upload in prompt.uploads],
            **_given(model=prompt.model, agent=prompt.agent, variant=prompt.variant),
        }
        await self._begin(session_id, "command", body)

    async def compact(self, session_id: str, model: str) -> None:
        await self._begin(session_id, "summarize", _model(model))

    async def message(self, session_id: str, message_id: str) -> Message:
        path = f"{_session(session_id)}/message/{_escape(message_id)}"
        return await self._call("GET", path, wire.read_message)

    async def messages(self, session_id: str, limit: int) -> list[Message]:
        """The latest messages, oldest first."""
        path = f"{_session(session_id)}/message"
        return await self._call("GET", path, _each(wire.read_message), query={"limit": str(limit)})

    async def transcript(self, session_id: str, prompt_id: str) -> Transcript | None:
        return await self._search_history(session_id, partial(transcript_of, prompt_id))

    async def last_exchange(self, session: Session) -> Exchange | None:
        """The latest prompt that has not been undone, and what OpenCode did for it."""
        return await self._search_history(session.id, partial(last_exchange_in, before=session.undone_from))

    async def compaction_since(self, session_id: str, since: datetime) -> str | None:
        """The id of the message that asked for it, which OpenCode does not let a client choose."""
        recent = await self.messages(session_id, 4 * _FIRST_PAGE)
        return next((each.id for each in recent if each.is_compaction and each.created_at >= since), None)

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

    async def reply_to_permission(self, request_id: str, verdict: Verdict, reason: str = "") -> None:
        """Answers a permission request. A denial ends the turn, unless it has a reason for the model."""
        body = _given(reply=verdict, message=reason)
        await self._call("POST", f"/permission/{_escape(request_id)}/reply", _nothing, body=body)

    async def answer_questions(self, request_id: str, answers: Sequence[Sequence[str]]) -> None:
        await self._call(
            "POST", f"/question/{_escape(request_id)}/reply", _nothing, body={"answers": answers}
        )

    async def reject(self, request: Request, reason: str = "") -> None:
        if isinstance(request, Permission):
            await self.reply_to_permission(request.id, Verdict.REJECT, reason)
        else:
            await self._call("POST", f"/question/{_escape(request.id)}/reject", _nothing)

    async def models(self) -> list[str]:
        return sorted(await self.context_windows())

    async def context_windows(self) -> dict[str, int]:
        """Each model's context window in tokens, or 0 where OpenCode does not know it."""
        return await self._call("GET", "/config/providers", wire.read_context_windows)

    async def agents(self) -> list[str]:
        return [agent.name for agent in await self.agent_details() if agent.is_selectable]

    async def agent_details(self) -> list[Agent]:
        return await self._call("GET", "/agent", _each(wire.read_agent))

    async def commands(self) -> list[SlashCommand]:
        """The slash commands: OpenCode's own, the project's, its skills and its MCP servers' prompts."""
        return await self._call("GET", "/command", _each(wire.read_command))

    async def project_folders(self) -> list[str]:
        """The git repositories in which this user has ever run OpenCode."""
        return await self._call("GET", "/project", _each(lambda raw: str(raw["worktree"])))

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

    async def _search_history(self, session_id: str, find: Callable[[list[Message]], T | None]) -> T | None:
        """Reads only as far back as it must, so a long session does not slow its next answer."""
        limit = _FIRST_PAGE
        while True:
            messages = await self.messages(session_id, limit)
            if (found := find(messages)) or len(messages) < limit:
                return found
            limit *= 4

    async def _begin(self, session_id: str, route: str, body: wire.Json) -> None:
        """Posts to a route that replies only when the turn ends, and returns once the session is busy.

        The turn goes on without the connection.
        """
        path = f"{_session(session_id)}/{route}"
        reply = asyncio.create_task(self._call("POST", path, _nothing, body=body))
        try:
            while not (await asyncio.wait([reply], timeout=_BEGIN_POLL_SECONDS))[0]:
                with suppress(CallFailed):
                    if session_id in await self.busy_sessions():
                        return
            reply.result()
        finally:
            reply.cancel()
            await asyncio.gather(reply, return_exceptions=True)


async def _lines(stream: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    """Splits a stream into lines. aiohttp's own reader has a limit that is too low for a photo."""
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


def _model(name: str) -> wire.Json:
    provider, _, model = name.partition("/")
    return {"providerID": provider, "modelID": model}


def _given(**fields: str | None) -> wire.Json:
    return {name: value for name, value in fields.items() if value}


def _escape(identifier: str) -> str:
    return quote(identifier, safe="")


def _session(session_id: str) -> str:
    return f"/session/{_escape(session_id)}"


def _each(read: Callable[[wire.Json], T]) -> Callable[[list[wire.Json]], list[T]]:
    return lambda raw: [read(item) for item in raw]


def _nothing(_: object) -> None:
    return None
