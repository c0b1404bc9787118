"""GitHub credentials: the App, a workspace's token and each person's identity."""

from datetime import datetime
from uuid import UUID

import sqlalchemy as sa
from sqlmodel import Field

from models.frozen import Frozen
from models.github.types import Account
from models.resources import Versioned
from models.rows import ActorRow, Row, TenantRow, big, column, now, parent

# What every App has been asked for since the first release.
APP_PERMISSIONS = {
    "metadata": "read",
    "contents": "write",
    "issues": "write",
    "pull_requests": "write",
    "checks": "read",
    "workflows": "write",
}
# A new App asks for these too. Without them, only the features that use them are missing.
CI_PERMISSIONS = {"actions": "write", "statuses": "read"}


class AppKeys(Frozen):
    private_key: str = Field(repr=False)
    client_secret: str | None = Field(None, repr=False)
    webhook_secret: str | None = Field(None, repr=False)


class UserKeys(Frozen):
    access_token: str = Field(repr=False)
    refresh_token: str | None = Field(None, repr=False)
    expires_at: datetime | None = None


class SignInKeys(Frozen):
    device_code: str = Field(repr=False)
    granted: UserKeys | None = None  # GitHub gives them once, so they are stored before anything else


class GitHubApp(Row, Versioned, table=True):
    __tablename__ = "github_apps"

    only: bool = Field(True, unique=True)  # a deployment has one App
    app_id: int = big()
    slug: str
    client_id: str
    html_url: str
    has_webhook_secret: bool = False
    sealed: bytes = b""  # AppKeys

    @property
    def place(self) -> str:
        return f"github app {self.app_id}"

    @property
    def login(self) -> str:
        return f"{self.slug}[bot]"

    @property
    def install_url(self) -> str:
        return f"{self.html_url}/installations/new"


class AppSetup(Row, table=True):
    """A manifest on its way to GitHub. `digest` is of the secret that brings the browser back."""

    __tablename__ = "github_app_setups"

    operator_id: UUID = parent("operators")
    digest: bytes = Field(unique=True)
    organization: str | None = None
    manifest: str
    expires_at: datetime


class GitHubToken(TenantRow, Versioned, table=True):
    """Does for a workspace what GITHUB_TOKEN does for the default one."""

    __tablename__ = "github_tokens"

    workspace_id: UUID = parent("workspaces", unique=True)
    login: str
    sealed: bytes = b""

    @property
    def place(self) -> str:
        return f"github token of workspace {self.workspace_id}"


class GitHubIdentity(Row, table=True):
    """The GitHub account that a Telegram user proved to be theirs. It holds in all their workspaces."""

    __tablename__ = "github_identities"

    user_id: int = big(unique=True)
    account_id: int = big(unique=True)
    login: str
    sealed: bytes = b""  # UserKeys
    # What to list for them. It grants nothing: GitHub is asked at each use.
    seen_ids: list[int] = column(sa.ARRAY(sa.BigInteger), default_factory=list)
    installed_ids: list[int] = column(sa.ARRAY(sa.BigInteger), default_factory=list)  # yet to be connected

    @property
    def place(self) -> str:
        return f"github identity of user {self.user_id}"

    @property
    def account(self) -> Account:
        return Account(id=self.account_id, login=self.login)


class GitHubSignIn(ActorRow, table=True):
    """A device code that is waiting to be entered."""

    __tablename__ = "github_sign_ins"

    sealed: bytes = b""  # SignInKeys
    interval: int
    expires_at: datetime
    ask_at: datetime = Field(default_factory=now)

    @property
    def place(self) -> str:
        return f"github sign-in of user {self.user_id}"
