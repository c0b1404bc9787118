"""Admin operations on parked updates, which can be retried or discarded but never read."""

from uuid import UUID

from sqlmodel import select

from activities.access.scopes import DeploymentScope
from infra.db.paging import page
from models.failures import NotFound
from models.jobs import JobKind
from models.oversight.views import ParkedUpdateView
from models.resources import Page, Paging
from models.telegram.inbox import Update, UpdateState


async def list_parked(scope: DeploymentScope, paging: Paging) -> Page[ParkedUpdateView]:
    query = select(Update).where(Update.state == UpdateState.PARKED)
    return (await page(scope.tx, query, paging)).map(ParkedUpdateView.of)


async def retry_parked(scope: DeploymentScope, update_id: UUID) -> None:
    """Handles a parked update again. Its first handling was rolled back, so nothing happens twice.

    If it fails, it is parked again.
    """
    update = await _lock_parked(scope, update_id)
    update.state, update.error = UpdateState.DEFERRED, None
    await scope.desk.jobs.start(scope.tx, JobKind.UPDATE, update.id, None)
    scope.audit("update.retried", update)


async def discard_parked(scope: DeploymentScope, update_id: UUID) -> None:
    """Discards a parked update. The row stays, so that a redelivery is still recognised."""
    update = await _lock_parked(scope, update_id)
    update.state, update.body = UpdateState.HANDLED, None
    scope.audit("update.discarded", update)


async def _lock_parked(scope: DeploymentScope, update_id: UUID) -> Update:
    update = await scope.tx.lock(Update, update_id)
    if update is None or update.state is not UpdateState.PARKED:
        raise NotFound("No such update is parked.")
    return update
