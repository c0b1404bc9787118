"""What the commands for a workspace's admins check first."""

from uuid import UUID

from activities.update_context import UpdateContext
from infra.db import workspaces
from models.access import Role
from models.failures import Problem
from models.workspaces.tables import Member, Workspace


async def access_as_admin(
    exchange: UpdateContext, workspace_id: UUID | None = None
) -> tuple[Member, Workspace]:
    """Locks the workspace and reads the role again, since it may have changed during the wait."""
    workspace = await exchange.tx.lock(Workspace, workspace_id or exchange.actor.workspace_id)
    admin = await workspaces.member(exchange.tx, workspace.id, exchange.sender.id) if workspace else None
    if workspace is None or admin is None or not admin.role.administers:
        raise Problem("Only an admin of the workspace can do this.")
    return admin, workspace


def check_governs(admin: Member, *roles: Role) -> None:
    if not all(admin.role.governs(role) for role in roles):
        raise Problem("Only an owner can decide who is an admin or an owner.")


def check_private(exchange: UpdateContext, command: str) -> None:
    if not exchange.address.is_private:
        raise Problem(f"Send me {command} in private, since its answer is not for everyone here.")


def typed_role(text: str) -> Role:
    try:
        return Role(text.strip().lower())
    except ValueError:
        raise Problem("The roles are member, admin and owner.") from None
