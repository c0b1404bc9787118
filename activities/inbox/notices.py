"""Private notices of what has newly come to wait for a person. GitHub is read only after an event."""

from datetime import timedelta

from activities.access.check import check_access
from activities.automations.timezones import zone_for
from activities.desk import Desk
from activities.inbox import texts
from activities.inbox.due import NoticeSettings
from activities.inbox.reading import OWN_KEYS, Inbox, read_inbox
from infra.db import inboxes
from infra.db.database import Tx
from infra.logs import log
from models.access import Actor, Denied
from models.github.inbox import InboxSettings
from models.rows import new_id, now
from models.telegram.types import Address

_AGAIN = timedelta(minutes=10)  # after a crash, or while GitHub cannot say


async def send_due_notices(desk: Desk) -> None:
    while True:
        async with desk.db.transaction() as tx:
            if (claimed := await inboxes.claim_due(tx, now() + _AGAIN)) is None:
                return
            if not await _may_send_now(tx, claimed):
                continue
        try:
            await _send(
                desk, claimed, await read_inbox(desk, _actor(claimed), for_notice_of=claimed.changed_ids)
            )
        except Exception as error:
            log.warning("inbox_notice_failed", error=error)


async def _may_send_now(tx: Tx, settings: InboxSettings) -> bool:
    try:
        await check_access(tx, _actor(settings))
    except Denied:
        settings.due_at = None
        return False
    if morning := settings.end_of_quiet(now(), await zone_for(tx, _actor(settings)) or "UTC"):
        settings.due_at = morning
    return morning is None


async def _send(desk: Desk, claimed: InboxSettings, inbox: Inbox) -> None:
    """Sends a notice of the new inbox items, and records them so that a repeat sends nothing."""
    async with desk.db.transaction() as tx:
        settings = await tx.lock(InboxSettings, claimed.id)
        if settings is None or settings.notices_since is None:
            return
        new = [item for item in inbox.items if item.key not in settings.told]
        read = (OWN_KEYS, *(repository_id.hex for repository_id in inbox.read))
        kept = [key for key in settings.told if not key.startswith(read)]
        settings.told = tuple(dict.fromkeys([*kept, *(item.key for item in inbox.items)]))
        if settings.changed_at != claimed.changed_at:
            settings.due_at = now() + desk.configured(NoticeSettings).gathering
        else:
            settings.changed_ids = sorted(inbox.unsettled)
            settings.due_at = settings.due_at if inbox.unsettled else None
        if new:
            text, keyboard = texts.message("**New in your** /inbox", new)
            await desk.outbox.post(tx, f"inbox:{new_id()}", _actor(settings), text, keyboard=keyboard)


def _actor(settings: InboxSettings) -> Actor:
    address = Address(chat_id=settings.user_id)
    return Actor(workspace_id=settings.workspace_id, user_id=settings.user_id, address=address)
