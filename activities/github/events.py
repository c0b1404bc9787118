"""The queue of GitHub events, stored once for each listener. One that fails is parked and blocks no other."""

import asyncio
from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from uuid import UUID

from temporalio import activity

from activities.access.scopes import Scope
from activities.desk import Desk
from activities.feature import Activities
from activities.github.listener import GitHubEventContext, discover_listeners
from activities.repositories.errors import Unavailable
from activities.repositories.sync import sync_with_github
from infra.db import github_events
from infra.db.database import Tx, is_outage
from infra.logs import describe, log
from models.failures import Conflict, NotSent, Refused
from models.github.events import Event, RepeatableEvent
from models.github.views import ParkedEventView
from models.jobs import JobKind
from models.payloads import Ref
from models.repositories import QueuedEvent, QueuedEventState, Repository
from models.resources import Page, Paging
from models.rows import now

REMEMBERED = timedelta(days=7)  # GitHub lets a delivery be sent again for three
_TRY_FOR = timedelta(hours=2)  # longer than a rate limit lasts
_AT_ONCE = 4  # a listener holds one connection and may take another, so they must not drain the pool


async def store(desk: Desk, tx: Tx, repository: Repository, events: Iterable[tuple[str, Event]]) -> None:
    """Queues events, given as (listener name, event) pairs. Duplicates and our own writes are skipped."""
    events = list(events)
    if any(isinstance(event, RepeatableEvent) for _, event in events):
        # A webhook and a poll can bring the same act at the same moment, under different keys.
        await github_events.lock_queue(tx, repository.id)
    news = partial(QueuedEvent, workspace_id=repository.workspace_id, repository_id=repository.id)
    stored = [
        await tx.insert_new(news(listener=listener, key=event.key, event=event))
        for listener, event in events
        if not (event.is_echo or await _is_known_act(tx, repository, listener, event))
    ]
    if any(stored):
        await start_processing(desk, tx, repository)


async def _is_known_act(tx: Tx, repository: Repository, listener: str, event: Event) -> bool:
    return isinstance(event, RepeatableEvent) and await github_events.has_any(
        tx, repository.id, listener, event.namesakes
    )


async def start_processing(desk: Desk, tx: Tx, repository: Repository) -> None:
    await desk.jobs.start(tx, JobKind.GITHUB_REPOSITORY, repository.id, repository.workspace_id)


async def list_parked(scope: Scope, paging: Paging) -> Page[ParkedEventView]:
    return (await scope.page(QueuedEvent, paging, QueuedEvent.state == QueuedEventState.PARKED)).map(
        ParkedEventView.of
    )


async def retry_parked(scope: Scope, news_id: UUID) -> None:
    news = await scope.lock(QueuedEvent, news_id)
    if news.state is not QueuedEventState.PARKED:
        raise Conflict("That event is not parked.")
    news.state, news.error = QueuedEventState.WAITING, None
    await start_processing(scope.desk, scope.tx, await scope.get(Repository, news.repository_id))
    scope.audit("github_event.retried", news, listener=news.listener)


async def remove_old_events(desk: Desk) -> None:
    async with desk.db.transaction() as tx:
        await github_events.forget(tx, before=now() - REMEMBERED)


class GitHubEventActivities(Activities):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self._places = asyncio.Semaphore(_AT_ONCE)

    @activity.defn(name="hear_github_news")
    async def hear_github_news(self, ref: Ref) -> float | None:
        """Returns the seconds until it is worth trying again, or None once nothing is waiting."""
        try:
            await self._follow_if_stale(ref)
            while await self._hear_next(ref):
                pass
        except (NotSent, Unavailable) as busy:
            return busy.retry_after or 5
        except Refused:  # the repository was removed meanwhile
            pass
        return None

    async def _follow_if_stale(self, ref: Ref) -> None:
        async with self.desk.db.transaction() as tx:
            repository = await tx.get(Repository, ref.id)
        if repository and repository.stale_since:
            await sync_with_github(self.desk, repository)

    async def _hear_next(self, ref: Ref) -> bool:
        async with self._places, self.desk.db.transaction() as tx:
            news, repository = await github_events.lock_next(tx, ref.id), await tx.get(Repository, ref.id)
            if news is None or repository is None:
                return False
            listener = self.desk.shared(discover_listeners).get(news.listener)
            may_wait = now() - news.created_at < _TRY_FOR
            try:
                async with tx.attempt():
                    if listener and news.event:
                        await listener.hear(
                            GitHubEventContext(self.desk, tx, f"github:{news.id}", repository, news.event)
                        )
            except Exception as error:
                if is_outage(error) or (may_wait and isinstance(error, NotSent | Unavailable)):
                    raise
                await tx.refresh(news)
                news.state, news.error = QueuedEventState.PARKED, describe(error)
                log.error("github_event_parked", news_id=str(news.id), listener=news.listener, error=error)
            else:
                news.state, news.event = QueuedEventState.HEARD, None
        return True
