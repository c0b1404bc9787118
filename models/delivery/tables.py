"""The outbox: what RepoDesk has decided to say, and what became of it."""

from enum import StrEnum
from uuid import UUID

from sqlalchemy import Index, text
from sqlmodel import Field, SQLModel

from models.access import Actor
from models.frozen import Frozen
from models.rows import Row, big, choice, document, parent, prose, sequence
from models.telegram.parts import RichMode
from models.telegram.types import Address, Keyboard

WITHHELD = "⟦withheld⟧"  # stands in the text and in buttons' addresses for what is sealed


class DeliveryKind(StrEnum):
    ANSWER = "answer"
    CONTROL = "control"  # cards, notices and replies to commands
    DOUBT = "doubt"  # a notice that another delivery is unconfirmed or failed; it gets no such notice itself


class DeliveryState(StrEnum):
    PENDING = "pending"
    SENT = "sent"
    UNCERTAIN = "uncertain"
    REPEATED = "repeated"  # it was uncertain or lost, and its reader asked for it again
    FAILED = "failed"
    CANCELLED = "cancelled"


class DeliveryCause(StrEnum):
    CHANGED = "delivery_changed"
    PACED = "delivery_paced"
    WITHDRAWN = "delivery_withdrawn"


class Delivery(Row, table=True):
    __tablename__ = "deliveries"
    __table_args__ = (
        Index("ix_deliveries_unsent", "chat_id", "seq", postgresql_where=text("state <> 'sent'")),
        Index(None, "workspace_id", "created_at"),
        Index(None, "user_id"),
        Index(None, "chat_id"),
    )

    seq: int = sequence()
    key: str = Field(unique=True)
    kind: DeliveryKind = choice(DeliveryKind)
    state: DeliveryState = choice(DeliveryState, default=DeliveryState.PENDING)
    cause: str | None = None
    subject_id: UUID | None = Field(default=None, index=True)
    workspace_id: UUID | None = parent("workspaces", index=False, default=None)
    user_id: int | None = big(default=None)
    chat_id: int = big()
    topic_id: int = big(default=0)
    reply_to: int | None = big(default=None)
    revises: str | None = Field(default=None, index=True)  # the key of the delivery whose message it rewrites
    text: str = prose()
    keyboard: Keyboard = document(Keyboard, default=())
    rich: RichMode | None = choice(RichMode, default=None)  # fixed when an answer begins to leave
    sealed_secret: bytes | None = None
    silent: bool = False
    can_wait: bool = False  # nobody is waiting for it, so later messages may go first
    file_name: str | None = prose(default=None)  # of a file that is sent in place of the text
    file_content: bytes | None = None  # kept until it has been sent
    first_part: int = 0  # the parts before this one are known to have arrived

    @property
    def address(self) -> Address:
        return Address(chat_id=self.chat_id, topic_id=self.topic_id)

    @property
    def place(self) -> str:
        return f"delivery:{self.workspace_id}:{self.user_id}"

    def replacing(self, old: str, new: str) -> tuple[str, Keyboard]:
        keyboard = tuple(
            tuple(b.model_copy(update={"url": b.url and b.url.replace(old, new)}) for b in row)
            for row in self.keyboard
        )
        return self.text.replace(old, new), keyboard

    @property
    def reader(self) -> Actor | None:
        """Whose access it depends on. None for a fixed line that holds nothing of a workspace."""
        if self.workspace_id is None or self.user_id is None:
            return None
        return Actor(workspace_id=self.workspace_id, user_id=self.user_id, address=self.address)


class SentMessage(SQLModel, table=True):
    """Leads from a message in Telegram back to its delivery, for replies and edits."""

    __tablename__ = "sent_messages"

    chat_id: int = big(primary_key=True)
    message_id: int = big(primary_key=True)
    delivery_id: UUID = parent("deliveries")


class Receipt(Frozen):
    message_id: int
