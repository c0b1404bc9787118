"""The team's instructions and skills, as Codex gets them in a task or a review."""

from dataclasses import dataclass

from activities.coding.prompts import prompt
from activities.workspaces.options import Switch
from infra.db import instructions, workspaces
from infra.db.database import Tx
from infra.sandbox.folder import CONTEXT, WorkFolder
from models.access import Actor
from models.instructions.skills import MAIN_FILE, Skill
from models.instructions.tables import GuidanceKind, InstructionScope
from models.text.shorten import paragraphs

SHARE_PRIVATE = Switch("codex_private", "Tasks and reviews get my private instructions", default=False)


@dataclass(frozen=True)
class TeamGuidance:
    instructions: tuple[str, ...] = ()
    skills: tuple[Skill, ...] = ()
    withheld: int = 0  # private instructions that their owner has not shared

    def install(self, folder: WorkFolder) -> str:
        """Puts the skills where Codex can read them, and returns what to add to its instructions."""
        for skill in self.skills:
            for path, text in skill.files.items():
                folder.provide(f"skills/{skill.name}/{path}", text.encode(errors="replace"))
        rules = "\n".join(f"- {text}" for text in self.instructions)
        skills = "\n".join(f"- {CONTEXT}/skills/{s.name}/{MAIN_FILE}: {s.description}" for s in self.skills)
        return paragraphs(rules and prompt("team", rules=rules), skills and prompt("skills", skills=skills))


async def guidance_for(tx: Tx, actor: Actor, *, asked_in_person: bool = True) -> TeamGuidance:
    """The instructions and skills to give to Codex.

    Codex's work is published, so a private instruction goes with it only if its owner has said so.
    """
    in_force = await instructions.in_force(tx, actor)
    in_force.sort(key=lambda each: each[0].reach is not InstructionScope.WORKSPACE)
    private = [guidance.id for guidance, _ in in_force if guidance.reach is InstructionScope.PERSONAL]
    if private and asked_in_person:
        member = await workspaces.member(tx, actor.workspace_id, actor.user_id)
        private = [] if member and SHARE_PRIVATE.is_on(member) else private
    texts, skills = [], []
    for guidance, revision in in_force:
        if guidance.kind is GuidanceKind.SKILL:
            await tx.refresh(revision, ["files"])
            skills.append(Skill(guidance.name or "", revision.text, revision.files))
        elif guidance.id not in private:
            texts.append(revision.text)
    return TeamGuidance(tuple(texts), tuple(skills), len(private))
