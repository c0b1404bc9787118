"""What a handler gets for one Telegram update. All that it writes or says commits with the update, once."""

from dataclasses import dataclass, field
from itertools import count
from uuid import UUID

from activities.desk import Desk
from infra.db.database import Tx
from models.access import Actor
from models.telegram.types import Address, Event, Incoming, Keyboard, Person, Tap
from models.workspaces.tables import Member


class Deferred(Exception):
    """Raised by a handler that has to call an outside service, so that a workflow runs it instead.

    Raise it before writing anything.
    """


@dataclass(frozen=True, kw_only=True)
class UpdateContext:
    desk: Desk
    tx: Tx
    key: str  # unique to the update, and the same if it is handled again
    address: Address
    sender: Person
    member: Member | None  # None only in a handler that is declared public
    argument: str  # what follows the name of the command or button
    reply_to: int | None = None
    unhurried: bool = False  # no other update waits for this one
    _replies: "count[int]" = field(default_factory=count)

    @property
    def actor(self) -> Actor:
        if self.member is None:
            raise LookupError("a stranger acts in no workspace")
        return Actor(workspace_id=self.member.workspace_id, user_id=self.sender.id, address=self.address)

    @property
    def by_admin(self) -> bool:
        return self.member is not None and self.member.role.administers

    async def reply(
        self,
        markdown: str,
        keyboard: Keyboard = (),
        *,
        subject_id: UUID | None = None,
        secret: str | None = None,
    ) -> None:
        await self.desk.outbox.post(
            self.tx,
            f"{self.key}:{next(self._replies)}",
            self.actor if self.member else self.address,
            markdown,
            keyboard=keyboard,
            reply_to=self.reply_to,
            subject_id=subject_id,
            secret=secret,
        )


@dataclass(frozen=True, kw_only=True)
class MessageContext(UpdateContext):
    message: Incoming
    addressed: bool  # to the bot: in private, or by a command, a mention or a reply
    markdown: str = ""

    @property
    def words(self) -> str:
        """`argument` with its hidden links and its code formatting. It is what a model should be shown."""
        return self.markdown or self.argument


@dataclass(frozen=True, kw_only=True)
class CallbackContext(UpdateContext):
    tap: Tap

    @property
    def row_id(self) -> UUID | None:
        """The row that the button is about. A client can send any data, so it may be no id at all."""
        try:
            return UUID(self.argument.partition(":")[0])
        except ValueError:
            return None


@dataclass(frozen=True, kw_only=True)
class ChatEventContext:
    """Something that happened in a chat and is no request. Nobody's access has been checked."""

    desk: Desk
    tx: Tx
    key: str
    event: Event
    words: str = ""  # of an edited message, as in `MessageContext`
