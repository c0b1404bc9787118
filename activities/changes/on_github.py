"""Closes a waiting card once its pull request is pushed to or closed. The tap checks the same again."""

from datetime import datetime, timedelta
from uuid import UUID

from activities.approvals.cards import withdraw
from activities.changes import texts
from activities.changes.action import MAKE_CHANGES
from activities.changes.writes import outdated_by
from activities.github.listener import GitHubEventContext, Listener
from activities.repositories.access import open_without_user_check
from activities.repositories.errors import Unavailable
from infra.db import approvals
from infra.db.database import Tx
from infra.github.pulls import get_pull
from models.approvals import Approval
from models.failures import Problem, Refused
from models.github.changes import Change, Changes
from models.github.events import PullChanged
from models.repositories import Repository

_DRAFTING = timedelta(minutes=1)  # a push can come between reading the head and storing the card


async def _bound_changes(tx: Tx) -> list[tuple[Approval, Repository, Change]]:
    found = []
    for approval, repository in await approvals.pending_with_repositories(tx, MAKE_CHANGES.name):
        changes = Changes.model_validate_json(approval.payload)
        if changes.repo.lower() in repository.names:
            found += [(approval, repository, each) for each in changes.items if each.kind.is_bound_to_head]
    return found


async def _watched(tx: Tx) -> list[tuple[UUID, datetime]]:
    return [(repository.id, card.created_at - _DRAFTING) for card, repository, _ in await _bound_changes(tx)]


async def _hear(heard: GitHubEventContext) -> None:
    assert isinstance(heard.event, PullChanged)
    place = heard.repository.id, heard.event.pull.number
    bound = [
        (card, change)
        for card, repository, change in await _bound_changes(heard.tx)
        if (repository.id, change.number) == place
    ]
    if not bound:
        return
    try:  # the event can be older than the card, so its head proves nothing
        access = await open_without_user_check(heard.desk, heard.repository)
        pull = await get_pull(access.session, access.info.full_name, heard.event.pull.number)
    except Unavailable:
        raise
    except (Problem, Refused):
        return
    for card, change in bound:
        if (cause := outdated_by(pull, change)) and (locked := await heard.tx.lock(Approval, card.id)):
            await withdraw(heard.desk, heard.tx, locked, texts.voided(change, cause))


LISTENER = Listener([PullChanged], _hear, _watched, name="changes")
