"""The pages for instructions, skills and memory."""

from dataclasses import replace

from api.panel.context import PageContext
from api.panel.layout import WORKSPACE, Action, Custom, Facts, Page, Table
from api.panel.rest import Record

_MEMORY = f"{WORKSPACE}/memories/{{memory_id}}"
_INSTRUCTIONS, _SKILLS = f"{WORKSPACE}/instructions", f"{WORKSPACE}/skills"
_AWAITS = "It has no effect until you approve it."


def _pages(kind: str, fields: str, empty: str, add: Action, revise: Action) -> list[Page]:
    every = f"{WORKSPACE}/{kind}s"
    one = f"{every}/{{guidance_id}}"
    approve = Action(
        "POST", f"{one}/approve", f"Approve {kind}", label="Approve", carry={"revision": "number"}
    )
    roll_back = replace(approve, title=f"Roll the {kind} back", label="Roll back to this")
    disable = Action(
        "POST", f"{one}/disable", f"Disable {kind}", label="Disable", when=lambda it: it["enabled"]
    )
    delete = Action(
        "DELETE", one, f"Delete this {kind}", label="Delete", warning="Every revision goes too.", leaves=every
    )

    async def revisions(visit: PageContext) -> Record:
        whole, shown = await visit.get(one), []
        for revision in await visit.all_items(f"{one}/revisions"):
            in_force = whole["enabled"] and whole["approved"] == revision["number"]
            is_earlier = revision["approved_at"] and revision["number"] < whole["approved"]
            actions = [] if in_force else [roll_back if is_earlier else approve]
            shown.append(
                (revision, in_force, visit.buttons(actions, {**revision, "version": whole["version"]}))
            )
        return {"revisions": shown, "is_enabled": whole["enabled"]}

    listing = Table("", every, f"{fields} enabled approved latest", link=one, empty=empty, actions=[add])
    facts = Facts("Details", one, f"{fields} enabled approved latest", actions=[revise, disable, delete])
    return [
        Page(every, f"{kind.title()}s", [listing], menu="Assistant"),
        Page(one, kind.title(), [facts, Custom("revisions.html", revisions, [approve, roll_back])]),
    ]


_IMPORT = Action(
    "POST",
    _SKILLS,
    "Import a skill",
    about=f"A name that is known already gets a new revision, which keeps its other files. {_AWAITS}",
    fixed={"keep_other_files": True},
    hints={"files": "The whole file, with its name and description between two lines of ---."},
    leaves=f"{_SKILLS}/{{guidance_id}}",
)
_FORGET = Action(
    "DELETE",
    _MEMORY,
    "Forget this memory",
    label="Forget",
    warning="The assistant no longer knows it.",
    leaves=f"{WORKSPACE}/memories",
)
_SHARE = Action(
    "POST",
    f"{_MEMORY}/share",
    "Share this memory",
    label="Share",
    warning="Every chat of the workspace will be able to draw on it.",
    when=lambda memory: not memory["shared_at"],
)

PAGES = [
    *_pages(
        "instruction",
        "text reach chat_id",
        "Standing rules for the assistant, such as “answer in British English”, appear here.",
        Action(
            "POST",
            _INSTRUCTIONS,
            "Draft an instruction",
            about=_AWAITS,
            hints={"topic_id": "Empty covers every topic of the group. Else a topic's number; 0 is General."},
            leaves=f"{_INSTRUCTIONS}/{{guidance_id}}",
        ),
        Action(
            "POST",
            f"{_INSTRUCTIONS}/{{guidance_id}}/revisions",
            "Reword",
            about=_AWAITS,
            source=f"{_INSTRUCTIONS}/{{guidance_id}}",
            initial=lambda it: {"text": it["draft"] or it["text"]},
            hints={"text": "It starts from the draft that is waiting, if there is one."},
        ),
    ),
    *_pages(
        "skill", "name text", "A skill is a SKILL.md that the assistant loads when it fits.", _IMPORT, _IMPORT
    ),
    Page(
        f"{WORKSPACE}/memories",
        "Memory",
        [
            Table(
                "",
                f"{WORKSPACE}/memories",
                "text kind chat_id shared_at",
                link=_MEMORY,
                row_actions=[_SHARE, _FORGET],
                empty="What the assistant remembers from groups appears here. Private memories never do.",
            )
        ],
        menu="Assistant",
    ),
    Page(
        _MEMORY,
        "Memory",
        [
            Facts(
                "Remembered", _MEMORY, "text kind origin user_id chat_id shared_at", actions=[_SHARE, _FORGET]
            ),
            Table(
                "Sources", _MEMORY, "byline text url created_at", within="sources", empty="None can be shown."
            ),
        ],
    ),
]
