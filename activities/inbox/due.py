"""When a person's next private notice is due."""

from datetime import timedelta

from pydantic import Field

from activities.desk import Desk
from infra.db import inboxes
from infra.db.database import Tx
from infra.environment import FromEnvironment
from models.access import Actor
from models.rows import now


class NoticeSettings(FromEnvironment):
    inbox_gather_seconds: float = Field(120, ge=0, le=3600, description="a number of seconds, up to 3600")

    @property
    def gathering(self) -> timedelta:
        return timedelta(seconds=self.inbox_gather_seconds)


async def note_waiting(desk: Desk, tx: Tx, actor: Actor) -> None:
    """A card or a task has begun to wait for them. In private, its own message is the notice."""
    if not actor.address.is_private:
        await inboxes.mark_waiting(tx, actor, now() + desk.configured(NoticeSettings).gathering)
