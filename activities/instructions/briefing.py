"""Instructions and skills in the prompt. A run pins those in force at its start."""

from activities.desk import Desk
from infra.db import instructions
from infra.db.database import Tx
from models.chat.runs import Run
from models.instructions.tables import GuidanceKind, InstructionScope

_INSTRUCTIONS = "Follow these approved instructions. Where two disagree, the later one wins."
_SKILLS = "Skills. When a request fits one or names it, call load_skill first and follow what it returns:"


async def briefing(desk: Desk, tx: Tx, run: Run) -> str | None:
    if run.step or run.instructions or run.skills:
        in_force = await instructions.pinned(tx, run.instructions + run.skills)
    else:
        in_force = await instructions.in_force(tx, run.actor)
    in_force.sort(key=lambda each: list(InstructionScope).index(each[0].reach))  # the widest first
    rules = [revision for guidance, revision in in_force if guidance.kind is GuidanceKind.INSTRUCTION]
    skills = {
        guidance.name: revision for guidance, revision in in_force if guidance.kind is GuidanceKind.SKILL
    }
    if in_force:
        run.instructions = tuple(revision.id for revision in rules)
        run.skills = tuple(revision.id for revision in skills.values())
    sections = [
        [_INSTRUCTIONS, *(f"* {revision.text}" for revision in rules)],
        [_SKILLS, *(f"* {name}: {revision.text}" for name, revision in skills.items())],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if len(lines) > 1) or None
