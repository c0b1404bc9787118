"""Approval cards that change an instruction: for its owner if it is personal, otherwise for an admin."""

from functools import partial
from typing import Literal
from uuid import UUID

from pydantic import Field

from activities.approvals.action import Action, Card, Done, Verdict
from activities.approvals.admins import approving_admin, check_admin_can_see
from activities.approvals.cards import propose
from activities.desk import Desk
from activities.instructions import revisions
from activities.tools.tool import ToolUse, tool
from infra.db import instructions
from infra.db.database import Tx
from models.access import Actor
from models.approvals import Approval
from models.failures import Problem
from models.frozen import Frozen
from models.instructions.tables import INSTRUCTION_LENGTH, Guidance, GuidanceKind, InstructionScope
from models.text.markdown import quote

_WHERE = {
    InstructionScope.PERSONAL: "It applies in your private chats.",
    InstructionScope.TOPIC: "It applies to everyone here. An admin decides.",
    InstructionScope.GROUP: "It applies to everyone in this group, in every topic. An admin decides.",
    InstructionScope.WORKSPACE: "It applies to the whole workspace. An admin decides.",
}


class Replaced(Frozen):
    id: UUID
    version: int
    text: str


class Amendment(Frozen):
    reach: InstructionScope
    text: str | None  # None removes it
    replaces: Replaced | None = None
    restores: int | None = None  # the number of the earlier revision whose text this is


class NewInstruction(Frozen):
    text: str = Field(description="The rule")
    scope: Literal["here", "group", "workspace"] = Field("here", description="group is all its topics")


@tool
async def propose_instruction(use: ToolUse, new: NewInstruction) -> str:
    """Proposes a standing instruction, when the person asks you to behave in some way from now on."""
    run = use.run
    reach = scope_of(run.actor) if new.scope == "here" else InstructionScope(new.scope)
    amendment = Amendment(reach=reach, text=new.text)
    async with use.desk.db.transaction() as tx:
        await propose_amendment(use.desk, tx, use.key, run.actor, amendment, run.reply_to, run.id)
    return "The proposal is shown with Approve and Reject. It has no effect yet."


def scope_of(actor: Actor) -> InstructionScope:
    return InstructionScope.PERSONAL if actor.address.is_private else InstructionScope.TOPIC


async def propose_amendment(
    desk: Desk,
    tx: Tx,
    key: str,
    actor: Actor,
    amendment: Amendment,
    reply_to: int | None,
    subject_id: UUID | None = None,
) -> None:
    if amendment.reach is InstructionScope.GROUP and actor.address.is_private:
        raise Problem("Send that in the group that it is for.")
    if amendment.text is not None:
        if not 0 < len(amendment.text.strip()) <= INSTRUCTION_LENGTH:
            raise Problem(f"An instruction should be 1 to {INSTRUCTION_LENGTH:,} characters long.")
        if amendment.replaces is None:
            await revisions.check_room(tx, _new(actor, amendment.reach), amendment.text)
    if amendment.reach is not InstructionScope.PERSONAL:
        await check_admin_can_see(tx, actor)
    action = AMEND_OWN if amendment.reach is InstructionScope.PERSONAL else AMEND_SHARED
    await propose(desk, tx, key, actor, action, amendment, subject_id=subject_id, reply_to=reply_to)


def _new(actor: Actor, reach: InstructionScope) -> Guidance:
    return Guidance(
        workspace_id=actor.workspace_id,
        kind=GuidanceKind.INSTRUCTION,
        chat_id=None if reach is InstructionScope.WORKSPACE else actor.address.chat_id,
        topic_id=actor.address.topic_id if reach is InstructionScope.TOPIC else 0,
        all_topics=reach is InstructionScope.GROUP,
        user_id=actor.user_id if reach is InstructionScope.PERSONAL else None,
    )


def _describe(amendment: Amendment) -> Card:
    where, old, new = _WHERE[amendment.reach], amendment.replaces, quote(amendment.text or "")
    if old is None:
        return Card("Save this instruction?", f"{where}\n\n{new}")
    if amendment.text is None:
        return Card("Remove this instruction?", f"{where}\n\n{quote(old.text)}")
    question = (
        f"Roll this instruction back to v{n}?" if (n := amendment.restores) else "Change this instruction?"
    )
    return Card(question, f"{where}\n\nFrom:\n\n{quote(old.text)}\n\nTo:\n\n{new}")


async def _amend(desk: Desk, approval: Approval, amendment: Amendment) -> Verdict:
    return Done(None, commit=partial(_commit, approval, amendment))


async def _commit(approval: Approval, amendment: Amendment, tx: Tx) -> None:
    by = (
        approval.actor
        if amendment.reach is InstructionScope.PERSONAL
        else await approving_admin(tx, approval)
    )
    if old := amendment.replaces:
        guidance = await lock_unchanged(tx, old.id, old.version)
    else:
        guidance = await tx.insert(_new(approval.actor, amendment.reach))
    if amendment.text is None:
        revisions.disable(tx, by, guidance)
    else:
        earlier = await instructions.numbered(tx, guidance, amendment.restores)
        revision = earlier or await revisions.revise(tx, guidance, amendment.text.strip())
        await revisions.approve(tx, by, guidance, revision)


async def lock_unchanged(tx: Tx, guidance_id: UUID, version: int) -> Guidance:
    guidance = await tx.lock(Guidance, guidance_id)
    if guidance is None or guidance.version != version:
        raise Problem("It was changed after this card was shown, so nothing was done. Propose it again.")
    guidance.advance(version)
    return guidance


AMEND_OWN = Action("amend_own_instruction", Amendment, _describe, _amend)
AMEND_SHARED = Action("amend_instruction", Amendment, _describe, _amend, by_admin=True)
