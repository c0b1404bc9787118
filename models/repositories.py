"""Connected repositories, the groups that may use them, and their queued GitHub events."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import Index, UniqueConstraint, text
from sqlmodel import Field

from models.github.events import Event, PollState
from models.github.types import GitHubCause, RepositoryInfo
from models.resources import Versioned
from models.rows import Row, TenantRow, big, choice, document, now, parent, sequence


class Repository(TenantRow, Versioned, table=True):
    """A connected repository: through the App if it has an installation, or else with a shared token."""

    __tablename__ = "repositories"

    full_name: str  # follows a rename, unless the settings name it; `info` always does
    github_id: int | None = big(default=None, index=True)
    info: RepositoryInfo | None = document(RepositoryInfo, default=None)  # None until GitHub was asked
    from_settings: bool = False
    installation_id: int | None = big(default=None, index=True)
    connected_by: int | None = big(default=None)  # the Telegram user whose GitHub identity vouched for it
    trouble: GitHubCause | None = choice(GitHubCause, default=None)  # why GitHub last refused it
    stale_since: datetime | None = None  # a webhook said that it has changed
    allows_merging: bool = False  # people may approve and merge its pull requests from a chat

    @property
    def is_shared(self) -> bool:
        """Whether it uses a shared token, so every member may read it. With the App, GitHub decides."""
        return self.from_settings or self.installation_id is None

    @property
    def names(self) -> set[str]:
        return {self.full_name.lower(), (self.info or self).full_name.lower()}

    def describe_as(self, info: RepositoryInfo, installation_id: int | None) -> None:
        self.info, self.github_id, self.installation_id, self.trouble = info, info.id, installation_id, None
        if not self.from_settings:
            self.full_name = info.full_name


class GroupRepository(TenantRow, table=True):
    __tablename__ = "group_repositories"
    __table_args__ = (UniqueConstraint("group_id", "repository_id"),)

    group_id: UUID = parent("groups", index=False)
    repository_id: UUID = parent("repositories")


class RepositoryPoll(TenantRow, table=True):
    __tablename__ = "repository_polls"

    repository_id: UUID = parent("repositories", unique=True)
    state: PollState = document(PollState, default_factory=PollState)
    due_at: datetime = Field(default_factory=now)


class QueuedEventState(StrEnum):
    WAITING = "waiting"
    HEARD = "heard"
    PARKED = "parked"


class QueuedEvent(TenantRow, table=True):
    """One event for one listener. Once it is heard, only its key is kept."""

    __tablename__ = "github_news"
    __table_args__ = (
        UniqueConstraint("repository_id", "listener", "key"),
        Index(
            "ix_github_news_waiting", "repository_id", "position", postgresql_where=text("state = 'waiting'")
        ),
    )

    repository_id: UUID = parent("repositories", index=False)
    listener: str
    key: str
    position: int | None = sequence()
    event: Event | None = document(Event)
    state: QueuedEventState = choice(QueuedEventState, default=QueuedEventState.WAITING)
    error: str | None = None  # the kind of error that parked it, never its text


class WebhookDelivery(Row, table=True):
    __tablename__ = "github_deliveries"

    delivery_id: str = Field(unique=True)
    event: str
