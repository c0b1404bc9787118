"""Skills. A prompt holds only their names and descriptions; their files are read on demand and never run."""

from collections.abc import Sequence
from functools import partial
from uuid import UUID

from pydantic import Field

from activities.approvals.action import Action, Card, Done, Verdict
from activities.approvals.admins import approving_admin, check_admin_can_see
from activities.approvals.cards import propose
from activities.desk import Desk
from activities.instructions import revisions
from activities.instructions.proposals import lock_unchanged
from activities.tools.tool import Tool, ToolUse, tool
from activities.update_context import MessageContext
from infra.db import instructions
from infra.db.database import Tx
from models.approvals import Approval
from models.chat.runs import Run
from models.failures import Problem
from models.frozen import Frozen
from models.instructions.skills import MAIN_FILE
from models.instructions.tables import Guidance, Revision
from models.telegram.parts import LONGEST_CARD
from models.text.markdown import block, code, literal
from models.text.short_codes import as_code, split_word
from models.text.shorten import clip

_USAGE = "`/skills enable NAME`, `disable NAME` and `rollback NAME` ask an admin to approve that."


class SkillFile(Frozen):
    name: str = Field(max_length=100, pattern=r"^[^\x00]*$", description="As listed")
    file: str | None = Field(None, description=f"One of its other files; leave out for {MAIN_FILE}")


class SkillSwitch(Frozen):
    id: UUID
    version: int
    name: str
    number: int | None  # the revision to enable; None disables the skill
    files: dict[str, str] = Field(default_factory=dict)


@tool
async def load_skill(use: ToolUse, wanted: SkillFile) -> str:
    """Returns the instructions of one of the listed skills, or another of its files."""
    async with use.desk.db.transaction() as tx:
        revision = await instructions.pinned_skill(tx, use.run.skills, as_code(wanted.name))
    if revision is None:
        raise Problem("No enabled skill has that name.")
    path = (wanted.file or MAIN_FILE).strip().removeprefix("./")
    if path not in revision.files:
        raise Problem(f"The skill has no such file. It has: {', '.join(revision.files)}")
    others = ", ".join(other for other in revision.files if other != MAIN_FILE)
    listing = f"\n\n[Its other files, which you can load but not run: {others}]"
    return revision.files[path] + (listing if others and path == MAIN_FILE else "")


async def tools_for(desk: Desk, tx: Tx, run: Run) -> Sequence[Tool]:
    return [load_skill] if run.skills else []


async def command(said: MessageContext) -> None:
    verb, rest = split_word(said.argument)
    name, version = split_word(rest) if verb == "rollback" else (rest, "")
    skills = await instructions.skills_of(said.tx, said.actor.workspace_id)
    if not skills:
        await said.reply("This workspace has no skills. Whoever runs the bot can import one.")
    elif verb not in {"enable", "disable", "rollback"}:
        await said.reply("\n".join([*[await _line(said.tx, skill) for skill in skills], "", _USAGE]))
    elif skill := next((skill for skill in skills if skill.name == as_code(name)), None):
        if verb == "rollback":
            await _propose(said, skill, await revisions.earlier(said.tx, skill, version))
        else:
            await _propose(
                said, skill, await instructions.latest(said.tx, skill) if verb == "enable" else None
            )
    else:
        raise Problem("No skill has that name. /skills lists them.")


async def _line(tx: Tx, skill: Guidance) -> str:
    latest = await instructions.latest(tx, skill)
    assert latest, "a skill is imported together with its first revision"
    status = f"v{skill.approved} enabled" if skill.enabled else "disabled"
    waiting = f", v{latest.number} awaits approval" if latest.approved_at is None else ""
    return f"- {code(skill.name or '')} ({status}{waiting}): {literal(clip(latest.text, 200))}"


async def _propose(said: MessageContext, skill: Guidance, revision: Revision | None) -> None:
    """Proposes to enable this revision of the skill or, with no revision, to disable the skill."""
    if (skill.approved if skill.enabled else None) == (revision.number if revision else None):
        raise Problem(f"That skill is {'enabled' if revision else 'disabled'} already.")
    await check_admin_can_see(said.tx, said.actor)
    switching = SkillSwitch(
        id=skill.id,
        version=skill.version,
        name=skill.name or "",
        number=revision.number if revision else None,
        files=revision.files if revision else {},
    )
    if len(_describe(switching).details) > LONGEST_CARD:
        raise Problem(
            f"That skill is over {LONGEST_CARD:,} characters, too long to review in a chat. "
            "Whoever runs the bot can approve it in the admin panel."
        )
    await propose(said.desk, said.tx, said.key, said.actor, SWITCH_SKILL, switching, reply_to=said.reply_to)


def _describe(switching: SkillSwitch) -> Card:
    skill = f"{code(switching.name)}, for the whole workspace. An admin decides."
    if switching.number is None:
        return Card("Disable this skill?", skill)
    files = [f"{code(path)}\n{block(text)}" for path, text in switching.files.items()]
    return Card("Enable this skill?", "\n\n".join([f"Version {switching.number} of {skill}", *files]))


async def _switch(desk: Desk, approval: Approval, switching: SkillSwitch) -> Verdict:
    return Done(None, commit=partial(_commit, approval, switching))


async def _commit(approval: Approval, switching: SkillSwitch, tx: Tx) -> None:
    admin = await approving_admin(tx, approval)
    skill = await lock_unchanged(tx, switching.id, switching.version)
    if revision := await instructions.numbered(tx, skill, switching.number):
        await revisions.approve(tx, admin, skill, revision)
    else:
        revisions.disable(tx, admin, skill)


SWITCH_SKILL = Action("switch_skill", SkillSwitch, _describe, _switch, by_admin=True)
