"""A conversation with Codex. Leaving it, by any way, kills all that Codex started and ends its key."""

import contextlib
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from infra.codex.launch import CodexOptions, codex_job
from infra.codex.proxy import CallModel, ModelProxy
from infra.codex.rpc import CodexGone, CodexRefused, Json, Rpc
from infra.sandbox.jobs import Limit
from infra.sandbox.sandbox import Sandbox
from models.failures import CallFailed

# Codex describes its sandbox to the model. Without this it would say that the network is open.
_SANDBOX_POLICY = {"type": "externalSandbox", "networkAccess": "restricted"}
_ASK = {
    "type": "function",
    "name": "ask_person",
    "description": "Ask the person who requested the task. This ends your turn; the answer starts the next.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "question": {"type": "string"},
            "options": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["question"],
    },
}


class CodexCause(StrEnum):
    CRASHED = "codex_crashed"
    FAILED = "codex_failed"


class CodexStopped(CallFailed):
    cause: CodexCause | Limit


@dataclass(frozen=True)
class Message:
    id: str
    text: str
    images: tuple[str, ...] = ()  # paths in the sandbox


@dataclass(frozen=True)
class MessageAccepted:
    """This message is now part of the session."""

    message_id: str


@dataclass(frozen=True)
class Step:
    text: str


@dataclass(frozen=True)
class Answer:
    text: str


@dataclass(frozen=True)
class Question:
    text: str
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Interrupted:
    pass


Listener = Callable[[MessageAccepted | Step], Awaitable[None]]


@contextlib.asynccontextmanager
async def open_session(
    sandbox: Sandbox, assignment: CodexOptions, call_model: CallModel
) -> AsyncIterator["Session"]:
    proxy = ModelProxy(assignment.model, call_model)
    async with sandbox.start(codex_job(assignment, proxy)) as process:
        with contextlib.closing(Rpc(process)) as rpc:
            try:
                session = Session(rpc, proxy, assignment)
                await session._open()
                yield session
            except CodexGone:
                raise CodexStopped(process.exceeded or CodexCause.CRASHED) from None
            except CodexRefused:
                raise CodexStopped(CodexCause.FAILED) from None


class Session:
    thread_id: str

    def __init__(self, rpc: Rpc, proxy: ModelProxy, assignment: CodexOptions) -> None:
        self._rpc, self._proxy, self._assignment = rpc, proxy, assignment
        self._turn_id: str | None = None
        self.resumed = False
        self.last_heard: tuple[str, ...] = ()  # the messages of a resumed session's last turn

    async def turn(
        self, message: Message, listen: Listener | None = None, schema: Mapping[str, object] | None = None
    ) -> Answer | Question | Interrupted:
        """Raises whatever `call_model` raised, or CodexStopped. `schema` is a wish: validate the answer."""
        options = {"outputSchema": schema, "sandboxPolicy": _SANDBOX_POLICY}
        started = await self._rpc.call("turn/start", self._input(message) | options)
        self._turn_id = started["turn"]["id"]
        try:
            return await self._follow(listen)
        finally:
            self._turn_id = None

    async def steer(self, message: Message) -> bool:
        """Offers a message to the running turn. Only `MessageAccepted` says that it arrived."""
        return await self._during_turn("turn/steer", self._input(message), "expectedTurnId")

    async def interrupt(self) -> bool:
        """Ends the turn. Its commands run on until the session is left."""
        return await self._during_turn("turn/interrupt", {"threadId": self.thread_id}, "turnId")

    async def _during_turn(self, method: str, params: Json, turn_field: str) -> bool:
        if self._turn_id is not None:
            with contextlib.suppress(CodexRefused, CodexGone):
                await self._rpc.call(method, params | {turn_field: self._turn_id})
                return True
        return False

    def _input(self, message: Message) -> Json:
        items = [{"type": "text", "text": message.text}]
        items += [{"type": "localImage", "path": path} for path in message.images]
        return {"threadId": self.thread_id, "clientUserMessageId": message.id, "input": items}

    async def _open(self) -> None:
        client = {"name": "repodesk", "version": "1"}
        await self._rpc.call("initialize", {"clientInfo": client, "capabilities": {"experimentalApi": True}})
        self._rpc.send({"method": "initialized"})
        assignment = self._assignment
        thread = {
            "cwd": assignment.cwd,
            "model": assignment.model,
            "developerInstructions": assignment.instructions,
        }
        if assignment.thread_id:
            with contextlib.suppress(CodexRefused):
                return await self._resume(assignment.thread_id, thread)
        started = await self._rpc.call("thread/start", thread | {"dynamicTools": [_ASK] * assignment.may_ask})
        self.thread_id = started["thread"]["id"]
        return None

    async def _resume(self, thread_id: str, thread: Json) -> None:
        await self._rpc.call("thread/resume", thread | {"threadId": thread_id, "excludeTurns": True})
        last = await self._rpc.call(
            "thread/turns/list", {"threadId": thread_id, "limit": 1, "itemsView": "full"}
        )
        items = [item for turn in last["data"] for item in turn["items"]]
        self.last_heard = tuple(item["clientId"] for item in items if item.get("clientId"))
        self.thread_id, self.resumed = thread_id, True

    async def _follow(self, listen: Listener | None) -> Answer | Question | Interrupted:
        answer, question = Answer(""), None
        while True:
            event = await self._rpc.event()
            method, params = event["method"], event.get("params") or {}
            mine = params.get("threadId") == self.thread_id  # some models start agents of their own
            if mine and (asked := _question(method, params)):
                question = asked
                await self.interrupt()
            elif "id" in event:
                self._rpc.send(
                    {"id": event["id"], "error": {"code": -32601, "message": "Not available here."}}
                )
            elif mine and method == "turn/completed":
                return self._outcome(params["turn"]["status"], answer, question)
            elif mine and method == "item/completed" and params["item"]["type"] == "agentMessage":
                answer = Answer(params["item"]["text"])
            elif listen and (news := _news(method, params, self._assignment.cwd)):
                await listen(news)

    def _outcome(
        self, status: str, answer: Answer, question: Question | None
    ) -> Answer | Question | Interrupted:
        if self._proxy.failure:
            raise self._proxy.failure
        if status == "failed":
            raise CodexStopped(CodexCause.FAILED)
        return question or (answer if status == "completed" else Interrupted())


def _question(method: str, params: Json) -> Question | None:
    match method, params:
        case "item/tool/call", {"tool": "ask_person", "arguments": {"question": str(text), **rest}} if (
            text.strip()
        ):
            options = rest.get("options")
            return Question(text, tuple(map(str, options)) if isinstance(options, list) else ())
    return None


def _news(method: str, params: Json, cwd: str) -> MessageAccepted | Step | None:
    match method, params.get("item"):
        case "item/completed", {"type": "userMessage", "clientId": str(message_id)}:
            return MessageAccepted(message_id)
        case "item/started", {"type": "commandExecution", "command": str(command)}:
            return Step(f"$ {_without_shell(command)}")
        case "item/completed", {"type": "fileChange", "status": "completed", "changes": list(changes)}:
            return Step("Edited " + ", ".join(change["path"].removeprefix(f"{cwd}/") for change in changes))
    return None


def _without_shell(command: str) -> str:
    with contextlib.suppress(ValueError):
        match shlex.split(command[:10_000]):
            case [_, "-c" | "-lc", script]:
                return script
    return command
