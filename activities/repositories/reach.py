"""The only way from a repository's name to a token for it. A name that is not connected reaches nothing."""

import contextlib
from dataclasses import dataclass

from pydantic import SecretStr

from activities.desk import Desk
from infra.db import repositories
from infra.db.database import Tx
from infra.github.client import GitHubSession
from infra.github.repositories import get_repository
from models.access import Actor
from models.failures import CallFailed, Problem
from models.github import GitHubCause, RepositoryInfo
from models.github_names import repository_name
from models.repositories import Repository
from models.source import Remote

_WHY: dict[str, str] = {
    GitHubCause.BAD_TOKEN: "GitHub does not accept the token",
    GitHubCause.FORBIDDEN: "the GitHub token lacks the permission",
    GitHubCause.NOT_FOUND: "GitHub has no such repository, or the token cannot see it",
    GitHubCause.GONE: "it is turned off in that repository",
    GitHubCause.INVALID: "GitHub refused the content",
    GitHubCause.RATE_LIMIT: "GitHub's rate limit is used up",
}


def explain(cause: str) -> str:
    """Why a call to GitHub failed, as the end of a sentence."""
    return _WHY.get(cause, "GitHub does not answer")


@dataclass(frozen=True)
class Reach:
    repository: Repository
    info: RepositoryInfo
    token: SecretStr
    session: GitHubSession

    @property
    def mirror_key(self) -> str:
        return self.repository.id.hex

    @property
    def remote(self) -> Remote:
        return Remote(
            clone_url=self.info.clone_url, token=self.token, default_branch=self.info.default_branch
        )


async def list_repositories(tx: Tx, actor: Actor) -> list[Repository]:
    return await repositories.of_workspace(tx, actor.workspace_id)


async def access_repository(desk: Desk, actor: Actor, name: str) -> Reach:
    """Raises `Problem` unless the actor may reach it now."""
    async with desk.db.transaction() as tx:
        connected = await list_repositories(tx, actor)
    return await reach(desk, _choose(connected, name))


async def reach(desk: Desk, repository: Repository, *, refresh: bool = False) -> Reach:
    """For RepoDesk's own upkeep. Whatever a person asks for goes through `access_repository`."""
    token = desk.settings.github_token
    if token is None:
        raise Problem(f"{repository.full_name} cannot be reached: GITHUB_TOKEN is not set.")
    session = desk.github.using(token)
    info = repository.info
    if info is None or refresh:
        try:
            info = await get_repository(session, repository.full_name)
        except CallFailed as failure:
            raise Problem(f"{repository.full_name} cannot be reached: {explain(failure.cause)}.") from None
        async with desk.db.transaction() as tx:
            await repositories.save_info(tx, repository.id, info)
    return Reach(repository, info, token, session)


def _choose(connected: list[Repository], name: str) -> Repository:
    """Models leave out the owner or paste the address. Either will do if it can mean only one."""
    wanted = name.strip().lower()
    with contextlib.suppress(ValueError):
        wanted = repository_name(wanted)
    matches = [
        r for r in connected if wanted in {r.full_name.lower(), r.full_name.lower().partition("/")[2], ""}
    ]
    if len(matches) == 1:
        return matches[0]
    names = ", ".join(repository.full_name for repository in connected) or "none"
    raise Problem(f"That is not one of the connected repositories. They are: {names}.")
