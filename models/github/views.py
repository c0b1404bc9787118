"""What operators send and are shown about GitHub. No secret is ever among what they are shown."""

import re
from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field, SecretStr

from models.github.types import GitHubCause, repository_name
from models.resources import Input, Version, View

_PEM = re.compile(r"(-----BEGIN [A-Z ]+-----)([A-Za-z0-9+/=\s]+)(-----END [A-Z ]+-----)")


def _pem(key: SecretStr) -> SecretStr:
    """Restores the line breaks of a PEM key that was pasted as one line."""
    if found := _PEM.search(re.sub(r"\\[rn]", "\n", key.get_secret_value())):
        return SecretStr("\n".join([found[1], *found[2].split(), found[3], ""]))
    raise ValueError("expected the contents of the .pem file that GitHub gave you")


def _token(token: SecretStr) -> SecretStr:
    if re.fullmatch(r"[!-~]+", text := token.get_secret_value().strip().strip("'\"")):
        return SecretStr(text)
    raise ValueError("expected a token without spaces")


Token = Annotated[SecretStr, Field(max_length=1_000), AfterValidator(_token)]


class AppEntry(Input):
    """An App that was registered by hand. Secrets that are left out stay as they are."""

    version: Version = Field(description="The version that you read, or 0 if there is no App yet.")
    app_id: int = Field(gt=0, lt=2**53)
    private_key: Annotated[SecretStr, Field(max_length=10_000), AfterValidator(_pem)] | None = None
    client_secret: Token | None = Field(None, description="Lets /github disconnect revoke a person's token.")
    webhook_secret: Annotated[SecretStr, Field(min_length=1, max_length=1_000)] | None = None


class AppView(View):
    version: int
    app_id: int
    slug: str
    html_url: str
    install_url: str
    has_webhook_secret: bool


class NewApp(Input):
    name: str | None = Field(None, pattern=r"^[\w][\w .-]{0,33}$", description="Unique on all of GitHub.")
    organization: str | None = Field(
        None, pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,38}$", description="Who owns it. Null means you."
    )
    public: bool | None = Field(
        None,
        description="Others can install it and sign in. Null means yes, unless an organization owns it.",
    )


class AppSetupView(View):
    url: str = Field(description="Open it in a browser that is signed in to GitHub. It works once.")
    expires_at: datetime


class TokenEntry(Input):
    version: Version = Field(description="The version that you read, or 0 if there is no token yet.")
    token: Token


class TokenView(View):
    version: int
    login: str


class IdentityView(View):
    id: UUID
    user_id: int
    login: str
    created_at: datetime


class NewRepository(Input):
    name: Annotated[str, Field(max_length=500, examples=["owner/name"]), AfterValidator(repository_name)]


class _Info(View):
    html_url: str
    default_branch: str
    private: bool


class RepositoryView(View):
    id: UUID
    version: int
    created_at: datetime
    full_name: str
    info: _Info | None = Field(description="Null until GitHub has been asked.")
    from_settings: bool = Field(description="It is named in GITHUB_REPOS, and cannot be removed here.")
    is_shared: bool = Field(description="Every member may read it. Otherwise GitHub decides for each.")
    installation_id: int | None = Field(description="Null if it is reached with a token instead of the App.")
    trouble: GitHubCause | None = Field(description="Why GitHub last refused it.")
    allows_merging: bool = Field(
        False, description="People may approve and merge its pull requests from a chat."
    )


class RepositoryChange(Input):
    version: Version
    allows_merging: bool = Field(description="People may approve and merge its pull requests from a chat.")


class MissingPermission(View):
    area: str = Field(description="As GitHub's API names it.")
    name: str = Field(description="As GitHub's settings page names it.")
    level: str
    needed_for: str

    @property
    def advice(self) -> str:
        return f"{self.name} ({self.level}) for {self.needed_for}"


class PermissionsView(View):
    missing: list[MissingPermission]
    advice: str = Field(description="What to grant for what, and where.")


class AvailableRepositories(View):
    names: list[str]


class ParkedEventView(View):
    id: UUID
    created_at: datetime
    repository_id: UUID
    listener: str = Field(description="The feature that failed to handle it.")
    key: str
    error: str | None


class NewAttachment(Input):
    repository_id: UUID
