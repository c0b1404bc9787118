"""Why an OpenCode turn or command failed, in plain words."""

from models.access import AccessCause
from models.opencode.types import GrantCause, OpenCodeCause

_NO_ACCESS = "You do not have access to OpenCode here. An operator can grant it."
_WORDS: dict[str, str] = {
    OpenCodeCause.UNREACHABLE: "OpenCode does not answer.",
    OpenCodeCause.BAD_PASSWORD: "OpenCode refused the password. Check OPENCODE_SERVER_PASSWORD.",
    OpenCodeCause.NOT_FOUND: "This session no longer exists in OpenCode.",
    OpenCodeCause.BAD_REQUEST: "OpenCode refused the request. Check the project's opencode.json.",
    OpenCodeCause.NO_REPLY: "OpenCode failed to reply. Check the project's opencode.json and OpenCode's log.",
    OpenCodeCause.STREAM_LOST: "I lost the connection to OpenCode, and five attempts to reconnect failed.",
    GrantCause.OFF: "OpenCode is turned off. Whoever runs this bot can set OPENCODE_ENABLED=true.",
    GrantCause.NOT_GRANTED: _NO_ACCESS,
    GrantCause.OTHERS_MACHINE: "This topic runs on someone else's machine, so only they can use it.",
    AccessCause.NOT_A_MEMBER: _NO_ACCESS,
    AccessCause.GROUP_UNLINKED: _NO_ACCESS,
    AccessCause.PAUSED: "This workspace is paused, so nothing is sent to OpenCode.",
}


def explain(cause: str) -> str:
    return _WORDS.get(cause, "Something on my side interrupted it.")
