"""Making, listing and changing workspaces. Whoever makes one owns it."""

import re
import secrets

from sqlmodel import select

from activities.access.audit import audit
from activities.access.scopes import Caller, Scope
from infra.db.paging import page
from models.failures import Conflict
from models.operators.tables import WorkspaceGrant
from models.resources import Page, Paging
from models.workspaces.tables import Workspace
from models.workspaces.views import NewWorkspace, WorkspaceChange, WorkspaceView


async def list_workspaces(caller: Caller, paging: Paging) -> Page[WorkspaceView]:
    query = select(Workspace).join(WorkspaceGrant).where(WorkspaceGrant.operator_id == caller.operator.id)
    return (await page(caller.tx, query, paging)).map(WorkspaceView.of)


async def create_workspace(caller: Caller, new: NewWorkspace) -> WorkspaceView:
    for slug in [new.slug] if new.slug else _slugs_for(new.name):
        row = Workspace(slug=slug, name=new.name, timezone=new.timezone, paused=new.paused)
        if workspace := await caller.tx.insert_new(row):
            await caller.tx.insert(
                WorkspaceGrant(workspace_id=workspace.id, operator_id=caller.operator.id, owns=True)
            )
            audit(caller.tx, caller.operator, "workspace.created", workspace, workspace.id, name=new.name)
            return WorkspaceView.of(workspace)
    raise Conflict("That slug is taken. Choose another, or leave it out.")


def _slugs_for(name: str) -> list[str]:
    stem = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:21].rstrip("-") or "workspace"
    return [stem, f"{stem}-{secrets.token_hex(4)}"]


async def change_workspace(scope: Scope, change: WorkspaceChange) -> WorkspaceView:
    workspace = await scope.lock_workspace()
    workspace.advance(change.version)
    scope.audit("workspace.changed", workspace, **change.apply(workspace))
    return WorkspaceView.of(workspace)
