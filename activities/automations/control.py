"""Running, pausing, resuming and deleting a locked automation, the same from Telegram and the admin API."""

from activities.access.audit import Author, audit
from activities.automations.blockers import block_on
from activities.automations.scheduler import open_occurrence
from activities.automations.texts import WHY
from activities.chat.cancel import stop_run
from activities.desk import Desk
from infra.db import automations
from infra.db.database import Tx
from models.automations.tables import Automation, Block, Occurrence, OccurrenceState
from models.chat.runs import Run
from models.failures import Conflict
from models.jobs import JobKind
from models.rows import now


async def run(
    desk: Desk, tx: Tx, by: Author, automation: Automation, missed: Occurrence | None = None
) -> None:
    """Runs the automation now, even if it is paused. Its next scheduled time does not change."""
    if automation.plan.when is None:
        raise Conflict("A subscription posts when something happens, so there is nothing to run.")
    if automation.blocked is Block.DESTINATION_LOST:
        automation.blocked = None
    if block := await block_on(tx, automation):
        raise Conflict(f"It cannot run, because {WHY[block]}.")
    if await automations.open_occurrences(tx, automation):
        raise Conflict("It is running already.")
    if missed:
        missed.state, missed.ended_at, missed.by_hand = OccurrenceState.WAITING, None, True
        await desk.jobs.start(
            tx, JobKind.OCCURRENCE, missed.id, missed.workspace_id, work_kind=automation.plan.task
        )
    else:
        await open_occurrence(desk, tx, automation, now(), by_hand=True)
    automation.blocked = None  # so that whoever asked hears of a block that is still there
    audit(tx, by, "automation.run", automation, automation.workspace_id)


async def pause(desk: Desk, tx: Tx, by: Author, automation: Automation) -> None:
    automation.paused, automation.next_at = True, None
    _record(tx, by, "automation.paused", automation)


async def resume(desk: Desk, tx: Tx, by: Author, automation: Automation) -> None:
    """Ends the pause. Runs that were due meanwhile are skipped, but the next recap covers their period."""
    if automation.paused and automation.plan.when:
        if (next_at := automation.plan.when.after(now())) is None:
            raise Conflict("Its only time has passed. You can run it now, or delete it.")
        automation.next_at = next_at
    elif automation.paused:
        automation.covered_until = now().replace(microsecond=0)
    automation.paused, automation.blocked = False, None
    _record(tx, by, "automation.resumed", automation)


async def delete(desk: Desk, tx: Tx, by: Author, automation: Automation) -> None:
    for occurrence in await automations.open_occurrences(tx, automation):
        if started := await tx.get(Run, occurrence.id):
            await stop_run(desk, tx, started)
    await tx.delete(automation)
    audit(tx, by, "automation.deleted", automation, automation.workspace_id)


def _record(tx: Tx, by: Author, action: str, automation: Automation) -> None:
    automation.version += 1
    audit(tx, by, action, automation, automation.workspace_id)
