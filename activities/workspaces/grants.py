"""Which operators have a workspace. Its owners decide, and it always keeps one."""

from uuid import UUID

from sqlmodel import col, select

from activities.access.audit import Author, audit
from activities.access.scopes import Scope
from infra.db import operators, workspaces
from infra.db.database import Tx
from models.failures import Conflict, Forbidden, Invalid, NotFound
from models.operators.tables import Operator, WorkspaceGrant
from models.operators.views import NewWorkspaceOperator, WorkspaceOperatorChange, WorkspaceOperatorView
from models.resources import Page, Paging


async def list_grants(scope: Scope, paging: Paging) -> Page[WorkspaceOperatorView]:
    grants = await scope.page(WorkspaceGrant, paging)
    query = select(Operator).where(col(Operator.id).in_([grant.operator_id for grant in grants.items]))
    names = {operator.id: operator.name for operator in await scope.tx.all(query)}
    return grants.map(lambda grant: _view(grant, names[grant.operator_id]))


async def give_workspace(scope: Scope, new: NewWorkspaceOperator) -> WorkspaceOperatorView:
    await _lock_as_owner(scope)
    operator = await operators.named(scope.tx, new.name)
    if operator is None:
        raise Invalid("name", "No operator has that name.")
    grant = await scope.tx.insert_new(
        WorkspaceGrant(workspace_id=scope.workspace.id, operator_id=operator.id, owns=new.owns)
    )
    if grant is None:
        raise Conflict("That operator already has this workspace.")
    scope.audit("grant.added", grant, name=operator.name, owns=grant.owns)
    return _view(grant, operator.name)


async def change_grant(
    scope: Scope, grant_id: UUID, change: WorkspaceOperatorChange
) -> WorkspaceOperatorView:
    await _lock_as_owner(scope)
    grant = await scope.edit(WorkspaceGrant, grant_id, change.version)
    name = (await scope.tx.get_one(Operator, grant.operator_id)).name
    scope.audit("grant.changed", grant, name=name, **change.apply(grant))
    await _check_still_owned(scope)
    return _view(grant, name)


async def take_workspace_back(scope: Scope, grant_id: UUID, version: int) -> None:
    await _lock_as_owner(scope)
    grant = await scope.edit(WorkspaceGrant, grant_id, version)
    scope.audit("grant.removed", grant, name=(await scope.tx.get_one(Operator, grant.operator_id)).name)
    await scope.tx.delete(grant)
    await _check_still_owned(scope)


async def hand_over(tx: Tx, by: Author, operator: Operator, slug: str) -> None:
    """Makes the operator an owner of the workspace. For the command line, so no owner has to agree."""
    workspace = await workspaces.by_slug(tx, slug.strip().lower())
    if workspace is None:
        raise NotFound("No workspace has that slug.")
    found = await operators.granted(tx, operator.id, workspace.id)
    grant = (
        found[1] if found else WorkspaceGrant(workspace_id=workspace.id, operator_id=operator.id, version=0)
    )
    grant.advance(grant.version)
    grant.owns = True
    audit(tx, by, "grant.added", await tx.insert(grant), workspace.id, name=operator.name, owns=True)


async def _lock_as_owner(scope: Scope) -> None:
    """Reads the right again under the lock: another owner may just have taken it."""
    await scope.lock_workspace()
    if scope.operator.id not in await _owners(scope):
        raise Forbidden("Only an operator who owns the workspace can decide who has it.")


async def _check_still_owned(scope: Scope) -> None:
    if not await _owners(scope):
        raise Conflict("That is the workspace's only owning operator. Give it another first.")


async def _owners(scope: Scope) -> list[UUID]:
    query = select(WorkspaceGrant.operator_id).where(WorkspaceGrant.workspace_id == scope.workspace.id)
    return await scope.tx.all(query.where(col(WorkspaceGrant.owns)))


def _view(grant: WorkspaceGrant, name: str) -> WorkspaceOperatorView:
    return WorkspaceOperatorView.model_validate(grant.model_dump() | {"name": name})
