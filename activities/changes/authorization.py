"""Who may make a change, and under which GitHub account.

With the App, a change is made with the person's own token, so GitHub enforces their permission too. A shared
token says nothing of the person, so only admins may use it, and never to approve.
"""

from dataclasses import dataclass
from uuid import UUID

from activities.access.check import check_access
from activities.desk import Desk
from activities.repositories.access import (
    RepositoryAccess,
    access_repository,
    check_repository,
    open_without_user_check,
)
from activities.repositories.errors import problem_of
from activities.repositories.identities import ask_as
from infra.db import github_accounts
from infra.db.database import Tx
from infra.github.client import GitHubSession
from infra.github.repositories import UserRepository, get_user_repository
from models.access import Actor
from models.failures import CallFailed, Problem, Refused
from models.github.changes import Change, ChangeCause, ChangeKind
from models.github.types import Permission, Scope
from models.repositories import Repository

_NEED_WRITE = {
    ChangeKind.TITLE,
    ChangeKind.READY,
    ChangeKind.RERUN,
    ChangeKind.UPDATE_BRANCH,
    ChangeKind.APPROVE,
    ChangeKind.MERGE,
}
_AUTHOR_MAY = {
    ChangeKind.TITLE,
    ChangeKind.CLOSE,
    ChangeKind.REOPEN,
    ChangeKind.READY,
    ChangeKind.REQUEST_REVIEW,
}
_SCOPES = {ChangeKind.RERUN: Scope.RERUN} | dict.fromkeys(
    (ChangeKind.READY, ChangeKind.UPDATE_BRANCH, ChangeKind.MERGE), Scope.MERGE
)


@dataclass(frozen=True)
class Writer:
    """A person about to change a repository."""

    desk: Desk
    actor: Actor
    access: RepositoryAccess  # for reading
    login: str  # the account that the changes appear under
    rights: UserRepository  # as that account sees it
    own: GitHubSession | None  # None with a shared token

    def refusal(self, change: Change) -> ChangeCause | None:
        kind, is_author = change.kind, change.author.lower() == self.login.lower()
        if kind is ChangeKind.APPROVE and self.own is None:
            return ChangeCause.SHARED_APPROVAL
        if kind.needs_merging_on and not self.access.repository.allows_merging:
            return ChangeCause.MERGING_OFF
        if is_author and kind in (ChangeKind.APPROVE, ChangeKind.REQUEST_CHANGES):
            return ChangeCause.OWN_PULL
        if (
            self.own is None
            or self.rights.permission.allows(Permission.WRITE)
            or (is_author and kind in _AUTHOR_MAY)
        ):
            return None
        if kind in _NEED_WRITE:
            return ChangeCause.NEEDS_WRITE
        return None if kind.is_review or self.rights.permissions.triage else ChangeCause.NEEDS_TRIAGE

    async def session_for(self, kind: ChangeKind) -> GitHubSession:
        if self.own:
            return self.own
        scope, repository_id = _SCOPES.get(kind, Scope.COMMENT), self.access.repository.id
        found = await access_repository(
            self.desk, self.actor, repository_id, scope=scope, needs=Permission.WRITE
        )
        return found.session

    async def admit(self, tx: Tx, kind: ChangeKind) -> None:
        """Rechecks, in the ledger's reservation, the permissions that an admin can withdraw at any time."""
        await check_repository(tx, self.actor, self.access.repository.id)
        if self.own is None and not (await check_access(tx, self.actor)).administers:
            raise Refused(ChangeCause.NEEDS_ADMIN)
        if (
            kind.needs_merging_on
            and not (await tx.get_one(Repository, self.access.repository.id)).allows_merging
        ):
            raise Refused(ChangeCause.MERGING_OFF)


async def open_writer(desk: Desk, actor: Actor, name: str | UUID) -> Writer:
    """Raises `Problem` if the person can change nothing there, and `Unavailable` if GitHub cannot say."""
    access = await access_repository(desk, actor, name)
    async with desk.db.transaction() as tx:
        is_admin = (await check_access(tx, actor)).administers
        identity = (
            await github_accounts.identity_of(tx, actor.user_id)
            if access.repository.installation_id
            else None
        )

    async def with_rights(session: GitHubSession) -> tuple[GitHubSession, UserRepository | None]:
        return session, await get_user_repository(session, access.info.id)

    try:
        own, rights = await ask_as(desk, identity, with_rights) if identity else (None, None)
        if own and rights:
            return Writer(desk, actor, access, await own.login(), rights, own.within(access.info.id))
        if not (access.repository.is_shared and is_admin):
            raise Problem(f"Only an admin of the workspace can change {access.info.full_name}.")
        _, rights = await with_rights(access.session)
        if rights is None:
            raise Problem(f"GitHub no longer shows {access.info.full_name} to the token.")
        # A write to a former name is turned away, so the name is read again if it has changed.
        if rights.full_name != access.info.full_name:
            access = await open_without_user_check(desk, access.repository, refresh=True)
        return Writer(desk, actor, access, await access.session.login(), rights, None)
    except CallFailed as failure:
        raise problem_of(failure, "I could not check your access") from None
