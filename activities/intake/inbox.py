"""The inbox: stores a Telegram update once, with all that it causes. One that fails is parked."""

import asyncio
import contextlib
from uuid import UUID

from temporalio import activity

from activities.desk import Desk
from activities.feature import Activities
from activities.intake.routing import Router
from activities.update_context import Deferred
from infra.db.database import Tx, is_outage
from infra.logs import describe, log
from infra.telegram.updates import parse_update
from models.jobs import JobKind
from models.payloads import Ref
from models.telegram.inbox import Update, UpdateState
from models.telegram.types import Incoming, RawUpdate, Tap

_APOLOGY = "I could not handle that message because of a fault on my side. It was set aside for the operator."
_TAP_APOLOGY = "That did not work, because of a fault on my side."
# A deferred handler holds a connection while it opens others, so a crowd of them would empty the pool.
_DEFERRED_AT_ONCE = 4
_ATTEMPTS = 7  # a handler that always exhausts the database looks like an outage that never ends


async def receive(desk: Desk, raw: RawUpdate, *, before_forwards: bool = False) -> None:
    """Returns once the update is durable, and raises only if it is not."""
    router, update = await desk.shared(Router).ready(), None
    try:
        async with desk.db.transaction() as tx:
            if update := await tx.insert_new(Update(bot_id=desk.telegram.bot_id, update_id=raw.id)):
                await _handle_or_defer(desk, router, tx, update, raw.body, before_forwards)
    except Exception as error:
        if is_outage(error) or update is None:  # a failure to store it is no fault of the update's
            raise
        async with desk.db.transaction() as tx:
            update = Update(bot_id=desk.telegram.bot_id, update_id=raw.id, body=raw.body)
            if update := await tx.insert_new(update):
                await _park(desk, tx, update, error)


async def handle_from_backlog(desk: Desk, row_id: UUID, *, before_forwards: bool) -> bool:
    """Handles a stored update as if it had just arrived. Returns whether that started any work."""
    router = await desk.shared(Router).ready()
    try:
        async with desk.db.transaction() as tx:
            if (update := await _take_from_backlog(tx, row_id)) and (body := update.body):
                update.state, update.body = UpdateState.HANDLED, None
                await _handle_or_defer(desk, router, tx, update, body, before_forwards)
    except Exception as error:
        if is_outage(error):
            raise
        async with desk.db.transaction() as tx:
            if update := await _take_from_backlog(tx, row_id):
                await _park(desk, tx, update, error)
    return bool(tx.follow_ups)


async def _take_from_backlog(tx: Tx, row_id: UUID) -> Update | None:
    """None if it was handled, erased or parked meanwhile."""
    update = await tx.lock(Update, row_id)
    if update is None or update.backlog_of is None:
        return None
    update.backlog_of = None
    return update if update.state is UpdateState.DEFERRED else None


async def _handle_or_defer(
    desk: Desk, router: Router, tx: Tx, update: Update, body: str, before_forwards: bool
) -> None:
    try:
        await router.route(
            tx, _key(update), parse_update(body), may_be_slow=False, before_forwards=before_forwards
        )
    except Deferred:
        update.state, update.body = UpdateState.DEFERRED, body
        await desk.jobs.start(tx, JobKind.UPDATE, update.id, None)


class InboxActivities(Activities):
    @activity.defn(name="handle_update")
    async def handle_update(self, ref: Ref) -> None:
        router = await self.desk.shared(Router).ready()
        async with self.desk.shared(_places), self.desk.db.transaction() as tx:
            update = await tx.lock(Update, ref.id)
            if update is None or update.state is not UpdateState.DEFERRED or update.body is None:
                return
            try:
                async with tx.attempt():
                    await router.route(tx, _key(update), parse_update(update.body), may_be_slow=True)
            except Exception as error:
                if is_outage(error) and activity.info().attempt < _ATTEMPTS:
                    raise
                await tx.refresh(update)
                await _park(self.desk, tx, update, error)
            else:
                update.state, update.body = UpdateState.HANDLED, None


def _places(_: Desk) -> asyncio.Semaphore:
    return asyncio.Semaphore(_DEFERRED_AT_ONCE)


async def _park(desk: Desk, tx: Tx, update: Update, error: Exception) -> None:
    update.state, update.error = UpdateState.PARKED, describe(error)
    log.error("update_parked", update_id=update.update_id, error=error)
    with contextlib.suppress(Exception):  # it may be parked because it cannot even be read
        message = parse_update(update.body or "")
        if isinstance(message, Incoming) and desk.shared(Router).is_addressed(message):
            async with tx.attempt():
                await desk.outbox.post(tx, f"{_key(update)}:parked", message.address, _APOLOGY)
        elif isinstance(message, Tap):
            tx.after_commit(lambda: desk.telegram.answer_tap(message.id, _TAP_APOLOGY))


def _key(update: Update) -> str:
    return f"update:{update.id}"
