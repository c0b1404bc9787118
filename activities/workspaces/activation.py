"""Says what a workspace still lacks, and activates it only once it lacks nothing."""

from activities.access.scopes import Scope
from activities.desk import Desk
from activities.workspaces.options import Check, declared
from infra.db import workspaces
from infra.db.database import Tx
from models.access import Role
from models.failures import CallFailed, Conflict, Refused
from models.workspaces.tables import Workspace
from models.workspaces.views import ActivationView, CheckView


async def _lacks_owner(_: Desk, tx: Tx, workspace: Workspace) -> str | None:
    if await workspaces.members(tx, workspace.id, Role.OWNER):
        return None
    return "It has no owner. Make an owner's link, and open it in Telegram."


async def _lacks_bot(desk: Desk, _: Tx, __: Workspace) -> str | None:
    try:
        await desk.telegram.me()
    except Refused:
        return "Telegram does not accept the bot's token. Copy it again from @BotFather."
    except CallFailed:
        return "Telegram cannot be reached. Check this machine's connection."
    return None


_OWN = (Check("owner", _lacks_owner), Check("bot", _lacks_bot))


async def read_activation(scope: Scope) -> ActivationView:
    workspace = scope.workspace
    checks = [
        CheckView(name=check.name, lacks=await check.lacks(scope.desk, scope.tx, workspace))
        for check in (*_OWN, *(check for options in declared() for check in options.checks))
    ]
    deployment = await workspaces.deployment(scope.tx)
    return ActivationView(
        active=not (workspace.paused or deployment.paused or any(check.lacks for check in checks)),
        paused=workspace.paused,
        deployment_paused=deployment.paused,
        checks=checks,
        version=workspace.version,
    )


async def activate(scope: Scope, version: int) -> ActivationView:
    found = await read_activation(scope)  # it calls Telegram, so it comes before the lock
    workspace = await scope.lock_workspace()
    workspace.advance(version)
    if lacking := [check.lacks for check in found.checks if check.lacks]:
        raise Conflict(" ".join(["The workspace is not ready.", *lacking]))
    workspace.paused = False
    scope.audit("workspace.activated", workspace)
    return found.model_copy(
        update={"active": not found.deployment_paused, "paused": False, "version": workspace.version}
    )
