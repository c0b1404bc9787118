"""The writes that close, in a restored database, all that was in flight."""

from sqlalchemy import Enum, Table, delete, update
from sqlmodel import col, select

from infra.db.database import Tx, table_of
from infra.db.schema import schema
from models.approvals import Approval, ApprovalState
from models.automations import Automation
from models.coding import CodingHost, Stage, Task
from models.deliveries import Delivery, DeliveryState
from models.effects import Effect, EffectState
from models.inbox import Update, UpdateState
from models.jobs import Job
from models.repositories import News, NewsState, RepositoryPoll
from models.reviews import ReviewedPull
from models.rows import now
from models.runs import Run
from models.spending import Charge, ChargeState
from models.workers import WorkerSighting

RESTORED = "restored"


async def doubt_effects(tx: Tx) -> int:
    """A released one counts too: it was about to be tried again."""
    reserved = update(Charge).where(col(Charge.state) == ChargeState.RESERVED)
    await tx.exec(reserved.values(state=ChargeState.UNKNOWN))
    going_on = col(Effect.subject_id).in_(select(Job.subject_id))
    released = (col(Effect.state) == EffectState.RELEASED) & going_on
    unsettled = update(Effect).where((col(Effect.state) == EffectState.RESERVED) | released)
    doubted = await tx.exec(unsettled.values(state=EffectState.UNKNOWN, cause=RESTORED, settled_at=now()))
    return doubted.rowcount


async def doubt_deliveries(tx: Tx) -> int:
    pending = update(Delivery).where(col(Delivery.state) == DeliveryState.PENDING)
    return (await tx.exec(pending.values(state=DeliveryState.UNCERTAIN, cause=RESTORED))).rowcount


async def open_runs(tx: Tx) -> list[Run]:
    return await tx.all(select(Run).where(col(Run.ended_at).is_(None)))


async def settle_approvals(tx: Tx) -> None:
    """No card is rewritten, since it may by now show a later truth."""
    approved = update(Approval).where(col(Approval.state) == ApprovalState.APPROVED)
    await tx.exec(approved.values(state=ApprovalState.UNCERTAIN))
    late = (col(Approval.state) == ApprovalState.PENDING) & (col(Approval.expires_at) <= now())
    await tx.exec(update(Approval).where(late).values(state=ApprovalState.EXPIRED))


async def pause_tasks(tx: Tx) -> None:
    working = update(Task).where(col(Task.stage).in_([stage for stage in Stage if stage.is_working]))
    await tx.exec(working.values(stage=Stage.PAUSED, holder=None, moves=Task.moves + 1, moved_at=now()))
    await tx.exec(update(Task).where(col(Task.ended_at).is_(None)).values(host=None))


async def end_open_work(tx: Tx) -> None:
    """Any table with `ended_at` holds work, so a new kind of it is safe without being named here."""
    for table in schema().tables.values():
        if "ended_at" in table.c and table is not table_of(Task):
            await tx.exec(update(table).where(table.c.ended_at.is_(None)).values(_ending(table)))


def _ending(table: Table) -> dict[str, object]:
    ending: dict[str, object] = {"ended_at": now()}
    if "state" in table.c and isinstance(states := table.c.state.type, Enum) and "failed" in states.enums:
        ending["state"] = "failed"
    if "cause" in table.c:
        ending["cause"] = RESTORED
    return ending


async def skip_to_the_present(tx: Tx) -> None:
    """What arrived, or fell due, between the backup and now was the old installation's to handle."""
    deferred = update(Update).where(col(Update.state) == UpdateState.DEFERRED)
    await tx.exec(deferred.values(state=UpdateState.PARKED, error=RESTORED))
    waiting = update(News).where(col(News.state) == NewsState.WAITING)
    await tx.exec(waiting.values(state=NewsState.PARKED, error=RESTORED))
    behind = update(ReviewedPull).where(col(ReviewedPull.shown) != ReviewedPull.revision)
    await tx.exec(behind.values(shown=ReviewedPull.revision))  # its summary may have been posted since
    for poll in await tx.all(select(RepositoryPoll)):
        poll.state = poll.state.model_copy(update={"not_before": now()})
    for automation in await tx.all(select(Automation).where(col(Automation.next_at) <= now())):
        automation.next_at = automation.plan.when.after(now()) if automation.plan.when else None


async def restart_jobs(tx: Tx) -> None:
    """A nudged job is run again even if this Temporal remembers it as complete."""
    await tx.exec(update(Job).values(nudges=Job.nudges + 1))
    await tx.exec(delete(WorkerSighting))
    await tx.exec(delete(CodingHost))
