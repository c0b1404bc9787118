"""OpenCode's JSON, read into typed values. Parts and events that RepoDesk does not use are skipped."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from models.opencode.permissions import Agent
from models.opencode.types import (
    Message,
    OpenCodeError,
    Permission,
    Questions,
    Request,
    Session,
    SlashCommand,
    TextPart,
    ToolStop,
    ToolUse,
    Verdict,
)

Json = dict[str, Any]

_SUBJECT_KEYS = ("command", "filePath", "pattern", "url", "query", "description", "path", "name")
# A command that was stopped counts as completed, and only a note at the end of its output says so.
_SHELL_NOTE = "\n\n<shell_metadata>\n"
_STOPS = {
    "User aborted the command": ToolStop.CANCELLED,
    "Tool execution aborted": ToolStop.CANCELLED,
    "Cancelled": ToolStop.CANCELLED,
    "shell tool terminated command after exceeding timeout": ToolStop.TIMED_OUT,
    "The user rejected permission": ToolStop.DENIED,
    "The user has specified a rule": ToolStop.DENIED,
}


@dataclass(frozen=True)
class Connected:
    """Anything may have happened before this moment, so the listener reads the present state."""


@dataclass(frozen=True)
class Interrupted:
    """The stream broke, and will be opened again."""


@dataclass(frozen=True)
class StatusChanged:
    session_id: str
    busy: bool
    retrying: str | None = None  # why the model call is being repeated


@dataclass(frozen=True)
class MessageChanged:
    session_id: str
    message: Message  # without its parts


@dataclass(frozen=True)
class PartChanged:
    session_id: str
    message_id: str
    part: TextPart | ToolUse


@dataclass(frozen=True)
class TextAdded:
    session_id: str
    part_id: str
    text: str


@dataclass(frozen=True)
class SessionFailed:
    session_id: str
    mishap: OpenCodeError


@dataclass(frozen=True)
class Asked:
    request: Request


@dataclass(frozen=True)
class Answered:
    request_id: str
    verdict: Verdict | None = None


SessionEvent = StatusChanged | MessageChanged | PartChanged | TextAdded | SessionFailed
Event = Connected | Interrupted | SessionEvent | Asked | Answered


def read_event(raw: Json) -> Event | None:
    body = raw.get("properties", {})
    match raw["type"]:
        case "server.connected":
            return Connected()
        case "session.status":
            status = body["status"]
            return StatusChanged(body["sessionID"], status["type"] != "idle", status.get("message"))
        case "message.updated":
            return MessageChanged(body["info"]["sessionID"], read_message(body))
        case "message.part.updated" if part := _read_part(body["part"]):
            return PartChanged(body["part"]["sessionID"], body["part"]["messageID"], part)
        case "message.part.delta" if body["field"] == "text":
            return TextAdded(body["sessionID"], body["partID"], body["delta"])
        case "session.error" if "sessionID" in body and "error" in body:
            return SessionFailed(body["sessionID"], _read_error(body["error"]))
        case "permission.asked" | "permission.updated":
            return Asked(read_permission(body))
        case "question.asked":
            return Asked(read_questions(body))
        case "permission.replied" | "question.replied" | "question.rejected":
            verdict = next((each for each in Verdict if each == body.get("reply")), None)
            return Answered(body.get("requestID") or body["permissionID"], verdict)
    return None


def read_session(raw: Json) -> Session:
    variant = raw.get("model", {}).get("variant")
    return Session(
        id=raw["id"],
        title=raw["title"],
        folder=raw["directory"],
        parent_id=raw.get("parentID"),
        updated_at=_moment(raw["time"]["updated"]),
        agent=raw.get("agent"),
        model=_read_model(raw.get("model", {}), "id"),
        variant=None if variant == "default" else variant,
        cost=raw.get("cost", 0),
        undone_from=raw.get("revert", {}).get("messageID"),
    )


def read_agent(raw: Json) -> Agent:
    rules = raw.get("permission")  # older servers have a table here
    return Agent(
        name=raw["name"],
        model=_read_model(raw.get("model") or {}),
        is_selectable=raw["mode"] != "subagent" and not raw.get("hidden"),
        rules=rules if isinstance(rules, list) else (),
    )


def read_command(raw: Json) -> SlashCommand:
    return SlashCommand(
        name=raw["name"],
        description=raw.get("description") or "",
        is_skill=raw.get("source") == "skill",
        agent=raw.get("agent"),
    )


def read_context_windows(raw: Json) -> dict[str, int]:
    return {
        f"{provider['id']}/{name}": int(model.get("limit", {}).get("context", 0))
        for provider in raw["providers"]
        for name, model in provider["models"].items()
    }


def read_message(raw: Json) -> Message:
    info, raw_parts = raw["info"], raw.get("parts", [])
    parts = [_read_part(part) for part in raw_parts]
    tokens = info.get("tokens", {})
    own_words = [part["type"] == "compaction" or part.get("synthetic", False) for part in raw_parts]
    return Message(
        id=info["id"],
        parent_id=info.get("parentID"),
        passages=tuple(part for part in parts if isinstance(part, TextPart)),
        tools=tuple(part for part in parts if isinstance(part, ToolUse)),
        tokens=sum(tokens.get(kind, 0) for kind in ("input", "output", "reasoning"))
        + sum(tokens.get("cache", {}).values()),
        completed="completed" in info["time"],
        finish=info.get("finish"),
        mishap=_read_error(info["error"]) if info.get("error") else None,
        housekeeping=info.get("summary") is True or (bool(own_words) and all(own_words)),
        is_compaction=any(part["type"] == "compaction" for part in raw_parts),
        created_at=_moment(info["time"].get("created", 0)),
        agent=info.get("agent"),
        model=_read_model(info.get("model", info)),
        cost=info.get("cost", 0),
        changed_files=tuple(file for part in raw_parts if part["type"] == "patch" for file in part["files"]),
    )


def read_permission(raw: Json) -> Permission:
    # Older servers say `type` and `pattern`, and the pattern may be one string.
    patterns = raw.get("patterns") or raw.get("pattern") or ()
    metadata = raw.get("metadata", {})
    return Permission(
        id=raw["id"],
        session_id=raw["sessionID"],
        message_id=raw.get("tool", raw).get("messageID"),
        kind=raw.get("permission") or raw["type"],
        patterns=(patterns,) if isinstance(patterns, str) else patterns,
        always=raw.get("always", ()),
        detail=str(metadata.get("diff") or metadata.get("command") or ""),
    )


def read_questions(raw: Json) -> Questions:
    return Questions(
        id=raw["id"],
        session_id=raw["sessionID"],
        message_id=raw.get("tool", {}).get("messageID"),
        questions=raw["questions"],
    )


def _read_part(raw: Json) -> TextPart | ToolUse | None:
    if raw["type"] == "text" and not raw.get("synthetic") and not raw.get("ignored"):
        return TextPart(id=raw["id"], text=raw["text"])
    if raw["type"] == "subtask" and raw.get("command"):
        return TextPart(id=raw["id"], text=f"/{raw['command']}")
    return _read_tool(raw) if raw["type"] == "tool" else None


def _read_tool(raw: Json) -> ToolUse:
    state, tool = raw["state"], raw["tool"]
    given, details = state.get("input", {}), state.get("metadata") or {}
    error = note = state.get("error") or ""
    output = state.get("output") or error
    if tool == "bash":
        output = state.get("output") or details.get("output") or error
        if details.get("exit") is None and _SHELL_NOTE in output:
            output, _, note = output.rpartition(_SHELL_NOTE)
    return ToolUse(
        id=raw["id"],
        tool=tool,
        state=state["status"],
        subject=next((str(given[key]) for key in _SUBJECT_KEYS if given.get(key)), state.get("title", "")),
        output=output,
        exit_code=details.get("exit") if tool == "bash" else None,
        stop=next((stop for words, stop in _STOPS.items() if note.startswith(words)), None),
        todos=details.get("todos") if tool == "todowrite" else None,
        subagent_session_id=details.get("sessionId") if tool == "task" else None,
    )


def _read_error(raw: Json) -> OpenCodeError:
    return OpenCodeError(name=raw["name"], message=raw.get("data", {}).get("message", ""))


def _read_model(raw: Json, key: str = "modelID") -> str | None:
    return f"{raw['providerID']}/{raw[key]}" if key in raw else None


def _moment(milliseconds: float) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)
