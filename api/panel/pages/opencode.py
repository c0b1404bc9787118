"""OpenCode's sessions, their turns, and who may use it."""

from api.panel.context import PageContext
from api.panel.layout import WORKSPACE, Action, Facts, Page, Table
from api.panel.pages.timeline import cancel, timeline

_ROOT = f"{WORKSPACE}/opencode"
_SESSION = f"{_ROOT}/sessions/{{binding_id}}"
TURN = f"{_ROOT}/turns/{{turn_id}}"


async def _may_grant(visit: PageContext) -> bool:
    return visit.manages and await visit.has_any(f"{WORKSPACE}/members")


_SESSIONS = Table(
    "Sessions",
    f"{_ROOT}/sessions",
    "name host folder model used_at",
    link=_SESSION,
    empty="Where OpenCode is enabled, each topic that is bound to a session appears here.",
)
_GRANTS = Table(
    "Who may use it",
    f"{_ROOT}/grants",
    "user_id created_at",
    about="OpenCode runs commands on your machines, outside the sandbox.",
    empty="Nobody has been granted it here.",
    actions=[
        Action(
            "POST",
            f"{_ROOT}/grants",
            "Grant OpenCode",
            warning="They can run any command on the machines.",
            offered=_may_grant,
        )
    ],
    row_actions=[
        Action(
            "DELETE",
            f"{_ROOT}/grants/{{grant_id}}",
            "Revoke OpenCode",
            label="Revoke",
            warning="They can no longer send it prompts.",
        )
    ],
)
_TURNS = Table(
    "Turns",
    f"{_ROOT}/turns",
    "created_at state user_id from_terminal ended_at",
    query={"binding_id": "{binding_id}"},
    link=TURN,
    empty="Nobody has prompted it yet.",
)
_FIELDS = "state user_id chat_id from_terminal started_at workflow_id"

PAGES = [
    Page(_ROOT, "OpenCode", [_SESSIONS, _GRANTS], menu="Work"),
    Page(_SESSION, "OpenCode session", [_TURNS]),
    Page(
        TURN,
        "OpenCode turn",
        [Facts("Details", TURN, _FIELDS, actions=[cancel(TURN, "turn")]), timeline(TURN)],
        live=True,
    ),
]
