"""Shares a memory with the workspace, after an admin's approval of its exact text."""

from functools import partial
from uuid import UUID

from activities.access.audit import audit
from activities.approvals.action import Action, Card, Done, Verdict
from activities.approvals.admins import approving_admin, check_admin_can_see
from activities.approvals.cards import propose
from activities.desk import Desk
from activities.update_context import MessageContext
from infra.db.database import Tx
from models.approvals import Approval
from models.failures import Problem
from models.frozen import Frozen
from models.memory.tables import Note, NoteKind
from models.rows import now
from models.text.markdown import quote


class SharedMemory(Frozen):
    note_id: UUID
    text: str


async def propose_sharing(said: MessageContext, note: Note) -> None:
    check_shareable(note)
    await check_admin_can_see(said.tx, said.actor)
    sharing = SharedMemory(note_id=note.id, text=note.text)
    await propose(said.desk, said.tx, said.key, said.actor, SHARE, sharing, reply_to=said.reply_to)


def check_shareable(note: Note) -> None:
    if note.shared_at:
        raise Problem("That is workspace-wide already.")
    if note.kind not in {NoteKind.FACT, NoteKind.DECISION}:
        raise Problem("Only a fact or a decision can be made workspace-wide.")


def _describe(sharing: SharedMemory) -> Card:
    details = f"Every chat of the workspace would see it. An admin decides.\n\n{quote(sharing.text)}"
    return Card("Make this memory workspace-wide?", details)


async def _share(desk: Desk, approval: Approval, sharing: SharedMemory) -> Verdict:
    return Done(None, commit=partial(_commit, approval, sharing))


async def _commit(approval: Approval, sharing: SharedMemory, tx: Tx) -> None:
    admin = await approving_admin(tx, approval)
    if (note := await tx.lock(Note, sharing.note_id)) is None:
        raise Problem("That memory was changed or forgotten meanwhile, so nothing was shared.")
    note.shared_at = note.shared_at or now()
    audit(tx, admin, "memory.shared", note)


SHARE = Action("share_memory", SharedMemory, _describe, _share, by_admin=True)
