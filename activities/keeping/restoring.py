"""The old installation went on after its backup, so whatever the backup shows as unfinished may be done.

None of it is taken up again. Only waits go on: for a person, or for a time that has not come yet.
"""

from activities.access.audit import System, audit
from activities.chat.endings import RETRY
from activities.operators.deployment import set_paused
from infra.db import restoring
from infra.db.database import Tx
from models.deliveries import Delivery, DeliveryKind
from models.rows import columns_of
from models.runs import Run
from models.telegram import Button

_NOTICE = "I was restored from a backup made while I worked on your request. If you got no answer, tap Retry."


async def settle_restored(tx: Tx) -> int:
    """Returns how many calls and messages were in flight."""
    await set_paused(tx, System.COMMAND_LINE, True)
    unknown = await restoring.doubt_effects(tx) + await restoring.doubt_deliveries(tx)
    for run in await restoring.open_runs(tx):
        await tx.insert_new(_notice(run))
    await restoring.settle_approvals(tx)
    await restoring.pause_tasks(tx)
    await restoring.end_open_work(tx)
    await restoring.skip_to_the_present(tx)
    await restoring.restart_jobs(tx)
    audit(tx, System.COMMAND_LINE, "deployment.restored", in_flight=unknown)
    return unknown


def _notice(run: Run) -> Delivery:
    """The run's own workflow delivers it."""
    return Delivery(
        **columns_of(run.actor),
        key=f"run:{run.id}:restored",
        kind=DeliveryKind.CONTROL,
        text=_NOTICE,
        keyboard=((Button(label="Retry", data=f"{RETRY}:{run.id.hex}"),),),
        reply_to=run.reply_to,
        subject_id=run.id,
    )
