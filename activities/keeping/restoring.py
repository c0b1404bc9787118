"""The old installation went on after its backup, so whatever the backup shows as unfinished may be done.

None of it is taken up again, and whoever was waiting for it is told. Only waits go on: for a person, or for
a time that has not come yet.
"""

from activities.access.audit import System, audit
from activities.keeping.notices import REVIEW_CUT_OFF, notices_of
from activities.operators.deployment import set_paused
from infra.db import restoring
from infra.db.database import Tx


async def settle_restored(tx: Tx) -> int:
    """Returns how many calls and messages were in flight."""
    await set_paused(tx, System.COMMAND_LINE, True)
    notices = list(notices_of(await restoring.unfinished(tx)))
    unknown = await restoring.doubt_effects(tx) + await restoring.doubt_deliveries(tx)
    await restoring.settle_approvals(tx)
    await restoring.pause_tasks(tx)
    await restoring.explain_reviews(tx, REVIEW_CUT_OFF)
    await restoring.end_open_work(tx)
    await restoring.skip_to_the_present(tx)
    await restoring.restart_jobs(tx)
    for notice in notices:
        await restoring.post(tx, notice)
    audit(tx, System.COMMAND_LINE, "deployment.restored", in_flight=unknown)
    return unknown
