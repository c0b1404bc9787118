"""The deployment's GitHub App, and its installation tokens: each for one repository and one scope."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from pydantic import SecretStr

from activities.desk import Desk
from infra.db import github_accounts
from infra.db.database import Tx
from infra.github.apps import InstallationToken, as_app, create_installation_token
from infra.github.client import GitHubSession
from models.failures import Refused
from models.github.accounts import AppKeys, GitHubApp
from models.github.types import GitHubCause, Scope
from models.rows import now

_LEAST_LIFE = timedelta(minutes=20)  # left on a token that is handed out, for a long fetch or push

_Purpose = tuple[int, int, Scope]


@dataclass(frozen=True)
class App:
    row: GitHubApp
    keys: AppKeys

    def session(self, desk: Desk) -> GitHubSession:
        return as_app(desk.github, self.row.app_id, SecretStr(self.keys.private_key))


async def load_app(desk: Desk, tx: Tx) -> App | None:
    row = await github_accounts.app(tx)
    return App(row, AppKeys.model_validate_json(desk.vault.open(row.sealed, row.place))) if row else None


async def require_app(desk: Desk) -> App:
    async with desk.db.transaction() as tx:
        if app := await load_app(desk, tx):
            return app
    raise Refused(GitHubCause.NO_TOKEN)


class InstallationTokens:
    """Kept in memory only. Calls that need the same token at once share one request for it."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._tokens: dict[_Purpose, InstallationToken] = {}
        self._minting: defaultdict[_Purpose, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def session(
        self, app: App, installation_id: int, github_id: int, scope: Scope, *, fresh: bool = False
    ) -> GitHubSession:
        """A session with an installation token. A `fresh` one also proves that the App still has access."""
        purpose = installation_id, github_id, scope
        async with self._minting[purpose]:
            token = self._tokens.get(purpose)
            if fresh or token is None or token.expires_at - now() < _LEAST_LIFE:
                self._tokens = {
                    kept: t for kept, t in self._tokens.items() if kept != purpose and t.expires_at > now()
                }
                token = await create_installation_token(app.session(self._desk), *purpose)
                self._tokens[purpose] = token
        return self._desk.github.using(token.token, app.row.login)
