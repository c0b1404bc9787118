"""Changes to a connected repository that an operator and an admin in Telegram make in the same way."""

from activities.access.audit import Author, audit
from infra.db import repositories
from infra.db.database import Tx
from models.failures import Conflict, NotFound
from models.repositories import Repository
from models.workspaces.tables import Group


async def remove(tx: Tx, by: Author, repository: Repository) -> None:
    if repository.from_settings:
        raise Conflict(f"{repository.full_name} comes from GITHUB_REPOS. Take it out there, then restart.")
    await tx.delete(repository)
    _audit(tx, by, "repository.removed", repository)


async def attach(tx: Tx, by: Author, group: Group, repository: Repository) -> bool:
    """False if it was attached already."""
    if not await repositories.attach(tx, group, repository):
        return False
    _audit(tx, by, "repository.attached", repository, chat_id=group.chat_id)
    return True


async def detach(tx: Tx, by: Author, group: Group, repository: Repository) -> None:
    if group.from_settings and repository.from_settings:
        raise Conflict("The group in TELEGRAM_CHAT_ID always has the repositories in GITHUB_REPOS.")
    if not await repositories.detach(tx, group, repository):
        raise NotFound("It is not attached to that group.")
    _audit(tx, by, "repository.detached", repository, chat_id=group.chat_id)


def allow_merging(tx: Tx, by: Author, repository: Repository, allowed: bool) -> None:
    repository.allows_merging = allowed
    _audit(tx, by, "repository.merging_set", repository, allowed=allowed)


def _audit(tx: Tx, by: Author, action: str, repository: Repository, **detail: object) -> None:
    audit(tx, by, action, repository, repository.workspace_id, name=repository.full_name, **detail)
