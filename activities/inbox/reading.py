"""Reads what waits for a person, from the repositories that they may see now. It calls no model."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from activities.desk import Desk
from activities.inbox import buttons
from activities.repositories.access import access_repository, list_repositories
from activities.repositories.errors import Unavailable, problem_of
from infra.db import inboxes, workspaces
from infra.db.database import Tx
from infra.github.client import GitHubSession
from infra.github.issues import list_issues
from infra.github.pull_status import MOST_PULLS, list_pull_statuses, reviews_asked_of
from models.access import Actor
from models.failures import CallFailed, Problem, Refused
from models.github.content import Issue
from models.github.inbox import InboxItem, Reason
from models.github.pull_status import PullStatus
from models.github.types import GitHubCause
from models.repositories import Repository
from models.rows import ActorRow

OWN_KEYS = "repodesk:"  # how the keys of cards and tasks begin
_AT_ONCE = 4


@dataclass
class Inbox:
    login: str | None
    is_admin: bool = False
    items: list[InboxItem] = field(default_factory=list)  # oldest first
    gaps: list[str] = field(default_factory=list)
    read: set[UUID] = field(default_factory=set)  # the repositories of which all is known
    unsettled: set[UUID] = field(default_factory=set)  # those of which GitHub may say more in a while


async def read_inbox(desk: Desk, actor: Actor, *, for_notice_of: Collection[UUID] | None = None) -> Inbox:
    """Reads a person's inbox.

    With `for_notice_of` it reads only those repositories, and only the cards and tasks that wait in groups.
    """
    in_background = for_notice_of is not None
    async with desk.db.transaction() as tx:
        inbox, listed = Inbox(await inboxes.login_of(tx, actor)), await list_repositories(tx, actor)
        inbox.items += await _in_repodesk(desk, tx, actor, only_in_groups=in_background)
        standing = await workspaces.membership_status(tx, actor.workspace_id, actor.user_id)
        inbox.is_admin = bool(standing and standing.role.administers)
    wanted = [each for each in listed if for_notice_of is None or each.id in for_notice_of]
    places = asyncio.Semaphore(_AT_ONCE)

    async def read(repository: Repository, login: str) -> None:
        try:
            async with places:
                await _on_github(desk, actor, repository, login, inbox, len(listed) > 1, in_background)
        except Problem as problem:
            name, text = repository.full_name, str(problem)
            inbox.gaps.append(text if text.startswith(name) else f"{name} is out of reach. {text}")
            if isinstance(problem, Unavailable):
                inbox.unsettled.add(repository.id)

    if inbox.login:
        await asyncio.gather(*(read(repository, inbox.login) for repository in wanted))
    inbox.items.sort(key=lambda item: (item.since, item.name))
    return inbox


def reason_for(pull: PullStatus, login: str, team_requests: set[int]) -> Reason | None:
    if pull.author.lower() != login.lower():
        is_asked = login.lower() in map(str.lower, pull.awaited) or pull.number in team_requests
        return Reason.REVIEW if is_asked else None
    reasons = {
        Reason.CONFLICT: pull.has_conflicts,
        Reason.SENT_BACK: pull.is_sent_back,
        Reason.RED: pull.is_red,
        Reason.APPROVED: pull.is_approved,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


async def _on_github(
    desk: Desk,
    actor: Actor,
    repository: Repository,
    login: str,
    inbox: Inbox,
    among_several: bool,
    in_background: bool,
) -> None:
    access = await access_repository(desk, actor, repository.id)
    session, name, repository = access.session, access.info.full_name, access.repository
    session.keeps_reserve = in_background
    may_write = inbox.is_admin or repository.installation_id is not None  # with the App, GitHub decides

    def is_own(pull: PullStatus) -> bool:
        return pull.author.lower() == login.lower()

    try:
        pulls = await list_pull_statuses(session, name, is_own, wait_for_conflicts=True)
        issues = await _assigned(session, name, login)
        by_team = (
            await reviews_asked_of(session, name, login) if any(p.awaited_teams for p in pulls) else set()
        )
    except CallFailed as failure:
        raise problem_of(failure, f"{name} cannot be read") from None
    is_unsettled = any(is_own(pull) and pull.has_conflicts is None for pull in pulls)
    (inbox.unsettled if is_unsettled else inbox.read).add(repository.id)
    if len(pulls) >= MOST_PULLS:
        inbox.gaps.append(f"Of {name}, only the {MOST_PULLS} pull requests that changed last were read.")

    def add(reason: Reason, subject: PullStatus | Issue, url: str, version: str = "") -> None:
        label = f"{name.partition('/')[2] if among_several else ''}#{subject.number}"
        item = InboxItem(
            reason,
            subject.title,
            subject.created_at,
            buttons.next_steps(reason, repository, subject, label, may_write=may_write),
            name=f"{name}#{subject.number}",
            url=url,
            key=f"{repository.id.hex}:{subject.number}:{reason.name}:{version}",
        )
        inbox.items.append(item)

    for pull in pulls:
        if reason := reason_for(pull, login, by_team):
            add(reason, pull, pull.url, pull.head if reason is Reason.RED else "")
    for issue in issues:
        add(Reason.ASSIGNED, issue, issue.html_url)


async def _assigned(session: GitHubSession, name: str, login: str) -> list[Issue]:
    try:
        return [issue async for issue in list_issues(session, name, assignee=login)]
    except Refused as refused:
        if refused.cause == GitHubCause.INVALID:
            raise Problem(f"{name}: GitHub knows nobody called {login}.") from None
        if refused.cause == GitHubCause.GONE:  # issues are turned off
            return []
        raise


async def _in_repodesk(desk: Desk, tx: Tx, actor: Actor, *, only_in_groups: bool) -> list[InboxItem]:
    items = []

    async def add(reason: Reason, row: ActorRow, title: str, since: datetime, version: str | int) -> None:
        if not (only_in_groups and row.address.is_private):
            show = await buttons.show(tx, actor, row, "Show card" if reason is Reason.CARD else "Show task")
            items.append(InboxItem(reason, title, since, show, key=f"{OWN_KEYS}{row.id.hex}:{version}"))

    cards = await inboxes.waiting_cards(tx, actor)
    for approval in cards:
        action = desk.catalog.actions[approval.action]
        question = action.describe(action.payload.model_validate_json(approval.payload)).question
        await add(Reason.CARD, approval, question, approval.created_at, approval.state)
    for task in await inboxes.waiting_tasks(tx, actor):
        if not any(approval.subject_id == task.id for approval in cards):
            await add(Reason.TASK, task, task.title, task.moved_at, task.moves)
    return items
