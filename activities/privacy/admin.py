"""The admin operation that deletes a workspace, with all that it holds."""

from activities.access.scopes import Scope
from activities.privacy.erasure import erase_workspace
from models.failures import Forbidden, Invalid, Stale


async def delete_workspace(scope: Scope, version: int, slug: str) -> None:
    if not scope.owns:
        raise Forbidden("Only an operator who owns the workspace can delete it.")
    workspace = await scope.lock_workspace()
    if workspace.version != version:
        raise Stale
    if slug.strip().lower() != workspace.slug:
        raise Invalid("slug", f"To delete this workspace for good, give its slug: {workspace.slug}.")
    await erase_workspace(scope.desk, scope.tx, scope.operator, workspace)
