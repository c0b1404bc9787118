"""Syncs the repositories that a person can access through the App, and connects those that they choose."""

from collections.abc import Sequence

from temporalio import activity

from activities.access.audit import audit
from activities.desk import Desk
from activities.feature import Activities
from activities.repositories.identities import NotConnected, show_to_members, survey
from infra.db import repositories, workspaces
from infra.db.database import Tx
from infra.github.apps import Installed
from models.access import Actor
from models.failures import NotSent, Refused, Uncertain
from models.github.accounts import GitHubIdentity
from models.github.types import Permission
from models.payloads import Ref
from models.repositories import Repository
from models.telegram.types import Address
from models.text.markdown import code, literal

_NAMES_SHOWN = 30


async def connect(desk: Desk, tx: Tx, admin: Actor, reached: Sequence[Installed]) -> list[Repository]:
    """Connects the repositories that the admin can write to, and returns the new ones.

    If read access were enough, anyone could set RepoDesk to work on a repository.
    """
    connected = [
        await repositories.connect(tx, admin.workspace_id, found.info, found.installation_id, admin.user_id)
        for found in reached
        if found.permission.allows(Permission.WRITE)
    ]
    if new := [repository for repository, is_new in connected if is_new]:
        await show_to_members(desk, tx, admin.workspace_id, but=admin.user_id)
    for repository in new:
        audit(tx, admin, "repository.connected", repository, name=repository.full_name)
    return new


def named(connected: Sequence[Repository]) -> str:
    more = f" and {len(connected) - _NAMES_SHOWN} more" if len(connected) > _NAMES_SHOWN else ""
    return ", ".join(code(repository.full_name) for repository in connected[:_NAMES_SHOWN]) + more


class SyncActivities(Activities):
    @activity.defn(name="sync_github_identity")
    async def sync_github_identity(self, ref: Ref) -> float | None:
        """Returns the seconds until it is worth trying again, or None when done."""
        async with self.desk.db.transaction() as tx:
            identity = await tx.get(GitHubIdentity, ref.id)
        try:
            reached = await survey(self.desk, identity)
        except (NotConnected, Refused):
            return None
        except (NotSent, Uncertain) as busy:
            return getattr(busy, "retry_after", None) or 30
        if identity and identity.installed_ids:
            await self._connect_installed(
                identity, [r for r in reached if r.info.id in identity.installed_ids]
            )
        return None

    async def _connect_installed(self, known: GitHubIdentity, installed: list[Installed]) -> None:
        """Connects newly installed repositories to the person's current workspace, if they are its admin.

        No other workspace gets them, since any can make a person an admin without asking. Someone who
        administers several has to choose with /github sync.
        """
        async with self.desk.db.transaction() as tx:
            if (identity := await tx.lock(GitHubIdentity, known.id)) is None:
                return
            identity.installed_ids = sorted({*identity.installed_ids} - {*known.installed_ids})
            theirs = await workspaces.memberships(tx, identity.user_id)
            own = [(member, workspace) for member, workspace in theirs if member.role.administers]
            if len(own) != 1 or own[0][0] is not await workspaces.member_in_private(tx, identity.user_id):
                return
            workspace, address = own[0][1], Address(chat_id=identity.user_id)
            actor = Actor(workspace_id=workspace.id, user_id=identity.user_id, address=address)
            if new := await connect(self.desk, tx, actor, installed):
                where = f"**{literal(workspace.name)}**"
                text = f"You installed the GitHub App, so I connected {named(new)} to {where}."
                await self.desk.outbox.post(
                    tx, f"installed:{new[0].id}:{new[0].installation_id}", actor, text
                )
