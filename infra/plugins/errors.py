"""Why a plugin failed, as fixed codes, and how each reads after "The plugin"."""

from enum import StrEnum


class Cause(StrEnum):
    CANNOT_START = "cannot_start"
    UNREACHABLE = "unreachable"
    NO_ACCESS = "no_access"
    DIED = "died"
    TIMEOUT = "timeout"
    TOO_LARGE = "too_large"
    TOO_MANY_TOOLS = "too_many_tools"
    CHANGED = "changed"
    BROKEN = "broken"


WORDS: dict[str, str] = {
    Cause.CANNOT_START: "could not be started: its command was not found or may not be run",
    Cause.UNREACHABLE: "could not be reached at its address",
    Cause.NO_ACCESS: "refused its credentials",
    Cause.DIED: "stopped before it answered",
    Cause.TIMEOUT: "did not answer in time",
    Cause.TOO_LARGE: "sent more than the size limit of 4 MiB",
    Cause.TOO_MANY_TOOLS: "offers more than 500 tools, the limit",
    Cause.CHANGED: "has changed its tools, so an operator has to grant them again",
    Cause.BROKEN: "gave no valid MCP answer",
}
