"""OpenCode's JSON, read into typed values. Parts and events that RepoDesk does not use are skipped."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from models.opencode.types import (
    Message,
    OpenCodeError,
    Permission,
    Questions,
    Request,
    Session,
    TextPart,
    ToolUse,
)

Json = dict[str, Any]

_SUBJECT_KEYS = ("command", "filePath", "pattern", "url", "query", "description", "path", "name")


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
            return SessionFailed(body["sessionID"], _read_mishap(body["error"]))
        case "permission.asked" | "permission.updated":
            return Asked(read_permission(body))
        case "question.asked":
            return Asked(read_questions(body))
        case "permission.replied" | "question.replied" | "question.rejected":
            return Answered(body.get("requestID") or body["permissionID"])
    return None


def read_session(raw: Json) -> Session:
    return Session(
        id=raw["id"],
        title=raw["title"],
        folder=raw["directory"],
        parent_id=raw.get("parentID"),
        updated_at=datetime.fromtimestamp(raw["time"]["updated"] / 1000, UTC),
    )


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
        mishap=_read_mishap(info["error"]) if info.get("error") else None,
        housekeeping=info.get("summary") is True or (bool(own_words) and all(own_words)),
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
    if raw["type"] != "tool":
        return None
    state = raw["state"]
    given = state.get("input", {})
    return ToolUse(
        id=raw["id"],
        tool=raw["tool"],
        state=state["status"],
        subject=next((str(given[key]) for key in _SUBJECT_KEYS if given.get(key)), state.get("title", "")),
        output=state.get("output") or state.get("error") or "",
    )


def _read_mishap(raw: Json) -> OpenCodeError:
    return OpenCodeError(name=raw["name"], message=raw.get("data", {}).get("message", ""))
