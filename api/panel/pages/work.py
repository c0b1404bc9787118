"""The work that a workspace has done or is doing."""

from api.panel.context import PageContext
from api.panel.layout import WORKSPACE, Action, Custom, Facts, Page, Table, in_state
from api.panel.pages.coding import TASK
from api.panel.pages.opencode import TURN
from api.panel.pages.reviews import REVIEW
from api.panel.pages.spending import VERIFY
from api.panel.pages.timeline import cancel, timeline
from api.panel.rest import Record

_RUN = f"{WORKSPACE}/runs/{{run_id}}"
_APPROVAL = f"{WORKSPACE}/approvals/{{approval_id}}"
_EFFECT = f"{WORKSPACE}/effects/{{effect_id}}"
_SUBJECTS = {"request": _RUN, "approval": _APPROVAL, "task": TASK, "review": REVIEW, "OpenCode turn": TURN}
_PRIVATE = "What is said in a private chat is never shown to operators."


_REJECT = Action(
    "POST",
    f"{_APPROVAL}/reject",
    "Reject this proposal",
    label="Reject",
    warning="Its card closes, and nothing is done.",
    when=in_state("pending"),
)
_RESOLVE = [
    Action(
        "POST",
        f"{_EFFECT}/resolve",
        title,
        fixed={"happened": happened},
        warning="This is recorded for good. Either way, RepoDesk does not make the call again.",
    )
    for title, happened in (("Record that it happened", True), ("Record that it did not happen", False))
]


async def _evidence(visit: PageContext) -> Record:
    effect = await visit.get(_EFFECT)
    subject, links = {"id": effect["subject_id"]}, []
    for what, path in _SUBJECTS.items():
        if await visit.rest.find((url := visit.url(path, subject)).removeprefix("/admin")):
            links.append((what, url))
    charges = await visit.charges_of(effect["subject_id"])
    charge = next((charge for charge in charges if charge["effect_id"] == effect["id"]), None)
    buttons = visit.buttons([VERIFY], charge) if charge else visit.buttons(_RESOLVE, effect)
    return {"effect": effect, "links": links, "charge": charge, "buttons": buttons}


RUNS = [
    Page(
        f"{WORKSPACE}/runs",
        "Runs",
        [
            Table(
                "",
                f"{WORKSPACE}/runs",
                "created_at state user_id chat_id cause ended_at",
                link=_RUN,
                filters="state user_id",
                empty="No requests yet. Ask the bot something in Telegram, and it appears here.",
            )
        ],
        about="Each request to the assistant, from its question to its answer or notice.",
        menu="Work",
    ),
    Page(
        _RUN,
        "Run",
        [
            Facts(
                "Request",
                _RUN,
                "state cause created_at user_id chat_id question answer workflow_id",
                about=_PRIVATE,
                actions=[cancel(_RUN, "request")],
            ),
            timeline(_RUN, "tools"),
        ],
        live=True,
    ),
]
LEDGER = [
    Page(
        f"{WORKSPACE}/approvals",
        "Approvals",
        [
            Table(
                "",
                f"{WORKSPACE}/approvals",
                "created_at action state user_id chat_id expires_at",
                link=_APPROVAL,
                filters="state",
                row_actions=[_REJECT],
                empty="Nothing has been proposed. Try “open an issue about…” in Telegram.",
            )
        ],
        about="What the assistant proposes waits for Approve in Telegram. Here it can only be rejected.",
        menu="Work",
    ),
    Page(
        _APPROVAL,
        "Approval",
        [
            Facts(
                "Proposal",
                _APPROVAL,
                "action state card user_id chat_id proposal expires_at decided_by decided_at",
                about=_PRIVATE,
                actions=[_REJECT],
            ),
            timeline(_APPROVAL, workflow="approval"),
        ],
    ),
    Page(
        f"{WORKSPACE}/effects",
        "Effects",
        [
            Table(
                "",
                f"{WORKSPACE}/effects",
                "created_at kind state cause attempt",
                link=_EFFECT,
                filters="state kind",
                empty="Nothing has been sent, spent or published yet.",
            )
        ],
        about="Every call to the outside world. One whose outcome is unknown is never repeated by itself.",
        menu="Work",
    ),
    Page(
        _EFFECT,
        "Effect",
        [
            Custom("effect.html", _evidence, _RESOLVE),
            Facts("Evidence", _EFFECT, "kind state cause attempt created_at settled_at"),
        ],
    ),
]
