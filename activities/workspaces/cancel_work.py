"""Cancels the open work of a member or a group that is removed.

`check_access` would refuse their next step anyway. This also cuts a stream that is being paid for, and keeps
a card from coming back to life if they return.
"""

from activities.approvals.cards import withdraw_without_access
from activities.chat.cancel import stop_run
from activities.desk import Desk
from infra.db import oversight
from infra.db.database import Tx
from models.workspaces.tables import Group, Member


async def cancel_work(desk: Desk, tx: Tx, of: Member | Group) -> None:
    for run in await oversight.open_runs(tx, of):
        await stop_run(desk, tx, run)
    for approval in await oversight.lock_pending_approvals(tx, of):
        await withdraw_without_access(desk, tx, approval)
