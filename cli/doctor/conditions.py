"""Reports the conditions that RepoDesk has found while running."""

from collections.abc import AsyncIterator

from activities.conditions import texts
from cli.doctor.findings import Finding, failed, ok, skipped, warning
from cli.doctor.installation import Installation
from infra.db import conditions, workers
from infra.db.metrics import RECENT
from models.conditions import ConditionKind
from models.jobs import Queue


async def open_conditions(installation: Installation) -> AsyncIterator[Finding]:
    if installation.db is None:
        yield skipped("conditions", "They need a migrated database.")
        return
    async with installation.db.transaction() as tx:
        found = [pair for pair in await conditions.current(tx) if not pair[0].dismissed_at]
        is_running = await workers.any_seen(tx, Queue.CHAT, within=RECENT)
    for condition, workspace in found:
        # While RepoDesk is stopped the list is not kept up, and the cause may be gone already.
        is_certain = is_running and condition.kind is not ConditionKind.NO_WORKER
        finding = failed if condition.kind.stops_requests and is_certain else warning
        where = f"In “{workspace.name}”: " if workspace else ""
        yield finding("conditions", where + texts.what_is_wrong(condition), texts.what_to_do(condition))
    if not found:
        yield ok("conditions", "None is open.")
