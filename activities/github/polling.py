"""Polls the repositories that some feature watches. With webhooks, polling only recovers lost ones."""

import asyncio
import contextlib
import secrets
from collections import defaultdict
from datetime import datetime, timedelta
from uuid import UUID

from pydantic import Field

from activities.desk import Desk
from activities.github.events import REMEMBERED, store
from activities.github.listener import discover_listeners
from activities.repositories.access import open_without_user_check
from activities.repositories.errors import Unavailable
from activities.repositories.rate_limit import report_rate_limit
from infra.db import github_accounts, github_events
from infra.db.database import Tx
from infra.environment import FromEnvironment
from infra.github.conditional import LONGEST_BACKOFF
from infra.github.polling import Poll
from infra.logs import log
from models.failures import CallFailed, NotSent, Problem, Refused
from models.github.events import Backoff, EventKind, PollState
from models.github.types import GitHubCause
from models.repositories import Repository
from models.rows import now

_SLOWER_WITH_WEBHOOKS = 10
_AT_ONCE = 4
_POLLING_STOPPED = "Polling has stopped, and leaves whatever remains of the limit to people's requests."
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
    places, worker = asyncio.Semaphore(_AT_ONCE), desk.shared(_worker_id)

    async def take_turn(repository: Repository) -> None:
        hooked = webhooks_come and repository.installation_id is not None
        async with places:
            try:
                async with desk.db.transaction() as tx:
                    next_at = now() + interval * (_SLOWER_WITH_WEBHOOKS if hooked else 1)
                    # ETags hold for one token, and each process has installation tokens of its own.
                    overdue = now() - 2 * interval if repository.installation_id else None
                    last = await github_events.claim_poll(
                        tx, repository, next_at, worker=worker, takeover_before=overdue
                    )
                if last is not None:
                    last = last.model_copy(update={"polled_by": worker})
                    await _poll_or_back_off(desk, repository, last, watched[repository.id], acts=not hooked)
            except Exception as error:
                cause = error.cause if isinstance(error, CallFailed) else None
                log.warning("github_poll_failed", repository_id=str(repository.id), cause=cause, error=error)

    await asyncio.gather(*map(take_turn, due))


def _worker_id(_: Desk) -> str:
    return secrets.token_hex(8)


async def _watched(desk: Desk, tx: Tx) -> dict[UUID, _Watchers]:
    watched: defaultdict[UUID, _Watchers] = defaultdict(dict)
    for name, listener in desk.shared(discover_listeners).items():
        for repository_id, since in await listener.watched(tx) if listener.watched else ():
            since = max(since, now() - _FURTHEST_BACK).replace(microsecond=0)
            watched[repository_id][name] = min(since, watched[repository_id].get(name, since))
    return watched


async def _poll_or_back_off(
    desk: Desk, repository: Repository, last: PollState, watchers: _Watchers, *, acts: bool
) -> None:
    # The name holds the trouble, so polling resumes as soon as anything else finds the repository again.
    name = f"repository:{repository.trouble}"
    if (backoff := last.backoffs.get(name)) and backoff.until > now():
        return
    try:
        await _poll(desk, repository, last, watchers, acts=acts)
    except NotSent as delay:
        if delay.cause != GitHubCause.RATE_LIMIT:
            raise
        await report_rate_limit(desk, repository, delay, _POLLING_STOPPED)
    except Unavailable:
        raise
    except (Problem, Refused) as refusal:
        others = {key: each for key, each in last.backoffs.items() if not key.startswith("repository:")}
        backoffs = others | {name: Backoff.after(backoff, now(), LONGEST_BACKOFF)}
        async with desk.db.transaction() as tx:
            await github_events.save_poll(tx, repository.id, last.model_copy(update={"backoffs": backoffs}))
        if isinstance(refusal, Refused):  # a sync stores the cause, for /repos and the panel to show
            with contextlib.suppress(Problem):
                await open_without_user_check(desk, repository, refresh=True)
        raise


async def _poll(
    desk: Desk, repository: Repository, last: PollState, watchers: _Watchers, *, acts: bool
) -> None:
    listeners = desk.shared(discover_listeners)
    wanted: dict[EventKind, datetime] = {}
    for name, since in watchers.items():
        wanted |= {kind: min(since, wanted.get(kind, since)) for kind in listeners[name].kinds}
    found = await open_without_user_check(desk, repository)
    found.session.keeps_reserve = True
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
    if found.session.has_moved:  # learn the new name of the repository or its default branch
        await open_without_user_check(desk, repository, refresh=True)
