"""Polls the repositories that some feature watches. With webhooks, polling only recovers lost ones."""

import asyncio
from collections import defaultdict
from datetime import datetime, timedelta
from uuid import UUID

from pydantic import Field

from activities.desk import Desk
from activities.github.events import REMEMBERED, store
from activities.github.listener import discover_listeners
from activities.repositories.access import open_without_user_check
from infra.db import github_accounts, github_events
from infra.db.database import Tx
from infra.environment import FromEnvironment
from infra.github.polling import Poll
from infra.logs import log
from models.failures import CallFailed
from models.github.events import EventKind, PollState
from models.github.types import GitHubCause
from models.repositories import Repository
from models.rows import now

_SLOWER_WITH_WEBHOOKS = 10
_AT_ONCE = 4
_FURTHEST_BACK = REMEMBERED - timedelta(days=1)  # older events may have lost the keys that stop a repeat

_Watchers = dict[str, datetime]  # by listener, the time from which it wants to hear


class PollSettings(FromEnvironment):
    github_poll_seconds: float = Field(30, ge=0.1, le=3600, description="a number of seconds, up to 3600")


async def poll_watched(desk: Desk) -> None:
    interval = desk.configured(PollSettings).github_poll_seconds
    try:
        await _poll_due(desk, timedelta(seconds=interval))
    except Exception as error:
        log.warning("github_poll_failed", error=error)
    await asyncio.sleep(interval)  # here, because a chore's own pause cannot come from the settings


async def _poll_due(desk: Desk, interval: timedelta) -> None:
    async with desk.db.transaction() as tx:
        if not (watched := await _watched(desk, tx)):
            return
        due, app = await github_events.due_for_poll(tx, watched), await github_accounts.app(tx)
    webhooks_come = bool(desk.settings.public_url and app and app.has_webhook_secret)
    places = asyncio.Semaphore(_AT_ONCE)

    async def take_turn(repository: Repository) -> None:
        hooked = webhooks_come and repository.installation_id is not None
        async with places:
            try:
                async with desk.db.transaction() as tx:
                    next_at = now() + interval * (_SLOWER_WITH_WEBHOOKS if hooked else 1)
                    last = await github_events.claim_poll(tx, repository, next_at)
                if last is not None:
                    await _poll(desk, repository, last, watched[repository.id], acts=not hooked)
            except Exception as error:
                cause = error.cause if isinstance(error, CallFailed) else None
                log.warning("github_poll_failed", repository_id=str(repository.id), cause=cause, error=error)

    await asyncio.gather(*map(take_turn, due))


async def _watched(desk: Desk, tx: Tx) -> dict[UUID, _Watchers]:
    watched: defaultdict[UUID, _Watchers] = defaultdict(dict)
    for name, listener in desk.shared(discover_listeners).items():
        for repository_id, since in await listener.watched(tx) if listener.watched else ():
            since = max(since, now() - _FURTHEST_BACK).replace(microsecond=0)
            watched[repository_id][name] = min(since, watched[repository_id].get(name, since))
    return watched


async def _poll(
    desk: Desk, repository: Repository, last: PollState, watchers: _Watchers, *, acts: bool
) -> None:
    listeners = desk.shared(discover_listeners)
    wanted: dict[EventKind, datetime] = {}
    for name, since in watchers.items():
        wanted |= {kind: min(since, wanted.get(kind, since)) for kind in listeners[name].kinds}
    found = await open_without_user_check(desk, repository)
    poll = Poll(found.session, found.info, last, wanted)
    events, state = await poll.run(acts=acts)
    if GitHubCause.FORBIDDEN in poll.refusals and state.read_at.keys() != last.read_at.keys():
        log.warning("github_poll_lacks_permission", repository_id=str(repository.id))
    for_listeners = (
        (name, event)
        for event in events
        for name, listener in listeners.items()
        if type(event) in listener.kinds
        and (listener.watched is None or (name in watchers and event.at >= watchers[name]))
    )
    async with desk.db.transaction() as tx:
        await store(desk, tx, repository, for_listeners)
        await github_events.save_poll(tx, repository.id, state)
    if found.session.has_moved:  # a redirect counts against the rate limit, so learn the new name
        await open_without_user_check(desk, repository, refresh=True)
