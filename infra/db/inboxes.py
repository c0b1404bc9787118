"""Queries about people's inboxes: their settings, and the cards and tasks that wait for them."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import ColumnElement, any_, exists, func, or_
from sqlmodel import col, select

from infra.db.database import Tx
from models.access import Actor
from models.approvals import Approval, ApprovalState
from models.coding.tables import Stage, Task
from models.delivery.tables import Delivery, SentMessage
from models.github.accounts import GitHubIdentity
from models.github.inbox import InboxSettings
from models.repositories import Repository
from models.rows import now

_WANTS_NOTICES = col(InboxSettings.notices_since).is_not(None)
_LISTED_FOR_THEM = or_(
    col(Repository.from_settings),
    col(Repository.installation_id).is_(None),
    exists().where(
        col(GitHubIdentity.user_id) == InboxSettings.user_id,
        col(Repository.github_id) == any_(col(GitHubIdentity.seen_ids)),
    ),
)


async def settings_of(tx: Tx, actor: Actor) -> InboxSettings | None:
    return await tx.first(select(InboxSettings).where(*_of(actor)))


async def lock_settings(tx: Tx, actor: Actor) -> InboxSettings:
    await tx.insert_new(InboxSettings(workspace_id=actor.workspace_id, user_id=actor.user_id))
    return (await tx.exec(select(InboxSettings).where(*_of(actor)).with_for_update(key_share=True))).one()


async def login_of(tx: Tx, actor: Actor) -> str | None:
    """The login that they have proved, or else the one that they have stated."""
    if proved := await tx.first(select(GitHubIdentity.login).where(GitHubIdentity.user_id == actor.user_id)):
        return proved
    settings = await settings_of(tx, actor)
    return settings.login if settings else None


async def watched(tx: Tx) -> list[tuple[UUID, datetime]]:
    query = select(Repository.id, InboxSettings.notices_since).where(
        Repository.workspace_id == InboxSettings.workspace_id, _WANTS_NOTICES, _LISTED_FOR_THEM
    )
    return [(repository_id, since) for repository_id, since in await tx.exec(query) if since]


async def mark_changed(tx: Tx, repository: Repository, due_at: datetime) -> None:
    """Schedules an inbox check for members with notices on. A planned one keeps its time, to batch events."""
    theirs = select(InboxSettings).where(
        InboxSettings.workspace_id == repository.workspace_id, _WANTS_NOTICES
    )
    for settings in await tx.all(theirs.order_by(col(InboxSettings.id)).with_for_update(key_share=True)):
        settings.changed_at, settings.due_at = now(), settings.due_at or due_at
        settings.changed_ids = sorted({*settings.changed_ids, repository.id})


async def mark_waiting(tx: Tx, actor: Actor, due_at: datetime) -> None:
    theirs = select(InboxSettings).where(*_of(actor), _WANTS_NOTICES)
    if settings := await tx.first(theirs.with_for_update(key_share=True)):
        settings.changed_at, settings.due_at = now(), settings.due_at or due_at


async def claim_due(tx: Tx, again_at: datetime) -> InboxSettings | None:
    """Claims one inbox that is due for a check. If the worker dies, it is due again at `again_at`."""
    due = select(InboxSettings).where(col(InboxSettings.due_at) <= now()).order_by(col(InboxSettings.due_at))
    if settings := await tx.first(due.with_for_update(key_share=True, skip_locked=True)):
        settings.due_at = again_at
    return settings


async def waiting_cards(tx: Tx, actor: Actor) -> list[Approval]:
    """In private, those of all of the workspace's chats. In a group, that group's."""
    is_open = or_(
        col(Approval.state) == ApprovalState.UNCERTAIN,
        (col(Approval.state) == ApprovalState.PENDING) & (col(Approval.expires_at) > now()),
    )
    return await tx.all(select(Approval).where(*_asked_by(Approval, actor), is_open))


async def waiting_tasks(tx: Tx, actor: Actor) -> list[Task]:
    waits = col(Task.stage).in_([Stage.ASKING, Stage.AWAITING_APPROVAL, Stage.PAUSED])
    return await tx.all(select(Task).where(*_asked_by(Task, actor), col(Task.ended_at).is_(None), waits))


async def last_message_about(tx: Tx, subject_id: UUID) -> int | None:
    query = select(func.max(SentMessage.message_id)).join(Delivery).where(Delivery.subject_id == subject_id)
    return await tx.first(query)


def _of(actor: Actor) -> tuple[ColumnElement[bool], ...]:
    return col(InboxSettings.workspace_id) == actor.workspace_id, col(InboxSettings.user_id) == actor.user_id


def _asked_by(table: type[Approval] | type[Task], actor: Actor) -> list[ColumnElement[bool]]:
    theirs = [col(table.workspace_id) == actor.workspace_id, col(table.user_id) == actor.user_id]
    return theirs if actor.address.is_private else [*theirs, col(table.chat_id) == actor.address.chat_id]
