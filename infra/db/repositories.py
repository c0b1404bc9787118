"""Queries about connected repositories and the groups that they are attached to."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import ColumnElement, any_, bindparam, delete, exists, or_, update
from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from infra.db.database import Tx
from models.access import Actor
from models.github.accounts import GitHubIdentity
from models.github.types import RepositoryInfo
from models.repositories import GroupRepository, Repository
from models.rows import now
from models.workspaces.tables import Group, Workspace


def _of(workspace_id: UUID | ColumnElement[UUID]) -> SelectOfScalar[Repository]:
    query = select(Repository).where(col(Repository.workspace_id) == workspace_id)
    return query.order_by(col(Repository.full_name))


def usable_in(chat_id: int | ColumnElement[int]) -> ColumnElement[bool]:
    """Matches the repositories that a group may use.

    Those are the attached ones and, for the group from the settings, the repositories from the settings.
    """
    group = exists().where(col(Group.chat_id) == chat_id)
    attached = group.where(
        col(GroupRepository.group_id) == Group.id, col(GroupRepository.repository_id) == Repository.id
    )
    return attached | (group.where(col(Group.from_settings)) & col(Repository.from_settings))


# These are on every request's path, and building one costs more than running it.
_SHARED = or_(col(Repository.from_settings), col(Repository.installation_id).is_(None))
_SEEN = col(Repository.trouble).is_(None) & exists().where(
    col(GitHubIdentity.user_id) == bindparam("user_id"),
    col(Repository.github_id) == any_(col(GitHubIdentity.seen_ids)),
)
_IN_PRIVATE = _of(bindparam("workspace_id"))
_IN_GROUP = _IN_PRIVATE.where(usable_in(bindparam("chat_id")))
_LISTED_IN_PRIVATE = _IN_PRIVATE.where(_SHARED | _SEEN)
_LISTED_IN_GROUP = _IN_GROUP.where(_SHARED | _SEEN)


async def of_workspace(tx: Tx, workspace_id: UUID) -> list[Repository]:
    return await tx.all(_IN_PRIVATE, workspace_id=workspace_id)


async def in_chat(tx: Tx, actor: Actor) -> list[Repository]:
    """In private, all of the workspace's. In a group, those attached to it."""
    query = _IN_PRIVATE if actor.address.is_private else _IN_GROUP
    return await tx.all(query, workspace_id=actor.workspace_id, chat_id=actor.address.chat_id)


async def is_in_chat(tx: Tx, actor: Actor, repository_id: UUID) -> bool:
    return any(repository.id == repository_id for repository in await in_chat(tx, actor))


async def listed_for(tx: Tx, actor: Actor) -> list[Repository]:
    """Those of the chat whose names this person may be shown."""
    query = _LISTED_IN_PRIVATE if actor.address.is_private else _LISTED_IN_GROUP
    return await tx.all(
        query, workspace_id=actor.workspace_id, chat_id=actor.address.chat_id, user_id=actor.user_id
    )


async def from_settings(tx: Tx) -> list[Repository]:
    return await tx.all(select(Repository).where(col(Repository.from_settings)))


async def on_workspace_tokens(tx: Tx) -> list[Repository]:
    query = select(Repository).where(~col(Repository.from_settings))
    return await tx.all(query.where(col(Repository.installation_id).is_(None)))


async def installed_as(tx: Tx, installation_id: int, github_id: int) -> list[Repository]:
    """The repository in each workspace that has it through this installation."""
    query = select(Repository).where(Repository.github_id == github_id)
    return await tx.all(query.where(Repository.installation_id == installation_id))


async def mark_stale(tx: Tx, github_ids: Collection[int], installation_id: int | None) -> list[Repository]:
    """Those with these ids, and all those of the installation."""
    changed: list[ColumnElement[bool]] = [col(Repository.github_id).in_(github_ids)]
    if installation_id:
        changed.append(col(Repository.installation_id) == installation_id)
    marking = update(Repository).where(or_(*changed)).values(stale_since=now())
    return list((await tx.exec(marking.returning(Repository))).scalars())


async def mark_installed_stale(tx: Tx) -> None:
    await tx.exec(
        update(Repository).where(col(Repository.installation_id).is_not(None)).values(stale_since=now())
    )


async def connect(
    tx: Tx, workspace_id: UUID, info: RepositoryInfo, installation_id: int | None, by: int | None
) -> tuple[Repository, bool]:
    """The row, and whether this changed it. One that the workspace has keeps its id and all tied to it."""
    await tx.lock(Workspace, workspace_id)
    same = or_(
        col(Repository.github_id) == info.id,
        col(Repository.github_id).is_(None)
        & col(Repository.full_name).ilike(info.full_name.replace("_", r"\_")),
    )
    repository = await tx.first(_of(workspace_id).where(same))
    if repository and installation_id is None and not repository.trouble:
        return repository, False  # a token would open to every member what GitHub decides for each
    is_news = repository is None or repository.installation_id != installation_id or bool(repository.trouble)
    repository = repository or Repository(workspace_id=workspace_id, full_name=info.full_name)
    repository.describe_as(info, installation_id)
    if is_news:
        repository.connected_by = by
    tx.add(repository)
    await tx.flush()
    return repository, is_news


async def attach(tx: Tx, group: Group, repository: Repository) -> GroupRepository | None:
    """None if it was attached already."""
    row = GroupRepository(workspace_id=group.workspace_id, group_id=group.id, repository_id=repository.id)
    return await tx.insert_new(row)


async def detach(tx: Tx, group: Group, repository: Repository) -> bool:
    link = col(GroupRepository.group_id) == group.id, col(GroupRepository.repository_id) == repository.id
    return (await tx.exec(delete(GroupRepository).where(*link))).rowcount > 0


async def mirror_settings(tx: Tx, workspace_id: UUID, names: Collection[str]) -> None:
    """Makes the repositories from the settings be exactly these. The App keeps those that it has."""
    missing = {name.lower(): name for name in names}
    for repository in await of_workspace(tx, workspace_id):
        if named := [missing.pop(name) for name in sorted(repository.names) if name in missing]:
            repository.full_name, repository.from_settings = named[0], True
        elif repository.from_settings and repository.installation_id is None:
            await tx.delete(repository)
        else:
            repository.from_settings = False
    for name in missing.values():
        await tx.insert(Repository(workspace_id=workspace_id, full_name=name, from_settings=True))
