"""Erases a person or a workspace in one transaction. Running work finds its row gone and stops."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from activities.access.audit import Author, audit
from activities.chat.cancel import stop_run
from activities.desk import Desk
from infra.db import erasure
from infra.db.database import Tx
from models.access import Actor
from models.jobs import Job
from models.oversight.audit import AuditEntry
from models.privacy import Tombstone
from models.rows import now
from models.workspaces.tables import Workspace

_DELETED = "workspace.deleted"
_HISTORY_TOOL = "query_chat_history"
_LATEST_WRITE = timedelta(hours=3)  # longer than any step may take


async def erase_person(desk: Desk, tx: Tx, user_id: int, asked_at: int) -> None:
    """Erases a person's data in every workspace.

    They stay a member, and what they send after `asked_at` is kept as usual.
    """
    await erasure.blank_updates(tx, [user_id])
    for run in await erasure.open_runs_of(tx, user_id):
        await stop_run(desk, tx, run)
    await tx.flush()
    await erasure.blank_copies(tx, user_id, _HISTORY_TOOL)
    erased = await erasure.delete_rows_of(tx, user_id)
    await erasure.forget_results(tx, erased)
    await erasure.make_anonymous(tx, user_id, asked_at)
    running = await erasure.jobs_about(tx, erased)
    await _interrupt(desk, tx, running)
    await tx.insert(Tombstone(user_id=user_id, subjects=tuple(job.subject_id for job in running)))


async def erase_workspace(desk: Desk, tx: Tx, by: Author, workspace: Workspace) -> None:
    """Deletes a workspace and all its rows. Foreign keys then make PostgreSQL refuse any late write."""
    if telegram_ids := await erasure.telegram_ids_in(tx, workspace.id):
        await erasure.blank_updates(tx, telegram_ids)
    await tx.flush()
    await erasure.delete_workspace(tx, workspace.id)
    await _interrupt(desk, tx, await erasure.jobs_in(tx, workspace.id))
    if isinstance(by, Actor):  # a member's entry would go to the workspace that is gone
        tx.add(
            AuditEntry(actor="Telegram user", user_id=by.user_id, action=_DELETED, subject_id=workspace.id)
        )
    else:
        audit(tx, by, _DELETED, workspace)


async def process_tombstones(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        for tombstone in await erasure.lock_tombstones(tx):
            late: list[UUID] = []
            if tombstone.subjects:
                late = await erasure.delete_rows_about(tx, tombstone.subjects)
                await erasure.forget_results(tx, tombstone.subjects)
            if late:
                tombstone.subjects = (*tombstone.subjects, *late)
            elif tombstone.created_at < now() - _LATEST_WRITE:
                await tx.delete(tombstone)


async def _interrupt(desk: Desk, tx: Tx, jobs: Sequence[Job]) -> None:
    for job in jobs:
        await tx.notify(job.subject_id)
        await desk.jobs.nudge(tx, job.workflow, job.subject_id)
