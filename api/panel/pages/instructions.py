"""The pages for instructions, skills, memory and plugin tools."""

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
    disable = Action(
        "POST", f"{one}/disable", f"Disable {kind}", label="Disable", when=lambda it: it["enabled"]
    )
    delete = Action(
        "DELETE", one, f"Delete this {kind}", label="Delete", warning="Every revision goes too.", leaves=every
    )

    async def revisions(visit: PageContext) -> Record:
        whole, shown = await visit.get(one), []
        for revision in await visit.items(f"{one}/revisions"):
            in_force = whole["enabled"] and whole["approved"] == revision["number"]
            buttons = [] if in_force else visit.buttons([approve], {**revision, "version": whole["version"]})
            shown.append((revision, in_force, buttons))
        return {"revisions": shown}

    listing = Table("", every, f"{fields} enabled approved latest", link=one, empty=empty, actions=[add])
    facts = Facts("As approved", one, f"{fields} enabled approved latest", actions=[revise, disable, delete])
    return [
        Page(every, f"{kind.title()}s", [listing], menu="Workspace"),
        Page(one, kind.title(), [facts, Custom("revisions.html", revisions, [approve])]),
    ]


_IMPORT = Action(
    "POST",
    _SKILLS,
    "Import a skill",
    about=f"A name that is known already gets a new revision. {_AWAITS}",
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
            leaves=f"{_INSTRUCTIONS}/{{guidance_id}}",
        ),
        Action(
            "POST",
            f"{_INSTRUCTIONS}/{{guidance_id}}/revisions",
            "Reword",
            about=_AWAITS,
            source=f"{_INSTRUCTIONS}/{{guidance_id}}",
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
        menu="Workspace",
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
