"""Reconciles a database that was restored from a backup.

The old installation kept running after the backup, so work that looks unfinished may have been done. None of
it is resumed, and whoever was waiting for it is told. Only work that waits for a person or for a future time
continues.
"""

from activities.access.audit import SystemActor, audit
from activities.operators.deployment import set_paused
from activities.restore.texts import REVIEW_CUT_OFF, notices_of
from infra.db import restore
from infra.db.database import Tx


async def settle_restored(tx: Tx) -> int:
    """Returns how many calls and messages were in flight."""
    await set_paused(tx, SystemActor.COMMAND_LINE, True)
    notices = list(notices_of(await restore.unfinished(tx)))
    unknown = await restore.mark_effects_unknown(tx) + await restore.mark_deliveries_uncertain(tx)
    await restore.settle_approvals(tx)
    await restore.pause_tasks(tx)
    await restore.explain_reviews(tx, REVIEW_CUT_OFF)
    await restore.end_open_work(tx)
    await restore.skip_to_the_present(tx)
    await restore.restart_jobs(tx)
    for notice in notices:
        await restore.post(tx, notice)
    audit(tx, SystemActor.COMMAND_LINE, "deployment.restored", in_flight=unknown)
    return unknown
