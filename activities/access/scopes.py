"""Operator authorization. An operation that takes a scope cannot be called without the check."""

import re
from dataclasses import dataclass
from typing import TypeVar
from uuid import UUID

from sqlalchemy import ColumnExpressionArgument
from sqlmodel import select

from activities.access.audit import audit
from activities.desk import Desk
from infra.db import operators
from infra.db.database import Tx
from infra.db.paging import page
from models.failures import Forbidden, NotFound
from models.operators.tables import Operator, OperatorCredential
from models.resources import Page, Paging, Versioned
from models.rows import Row, TenantRow
from models.workspaces.tables import Workspace

R = TypeVar("R", bound=TenantRow)


@dataclass(frozen=True)
class Caller:
    """An operator who has proved who they are, and the transaction of their request."""

    desk: Desk
    tx: Tx
    operator: Operator
    proof: OperatorCredential

    def audit(self, action: str, subject: Row | None = None, /, **detail: object) -> None:
        audit(self.tx, self.operator, action, subject, **detail)


@dataclass(frozen=True)
class DeploymentScope(Caller):
    """The operator who manages the deployment. This gives no access to other operators' workspaces."""


@dataclass(frozen=True)
class Scope(Caller):
    """An operator in one of their workspaces. A row of any other is not found."""

    workspace: Workspace
    owns: bool

    def audit(self, action: str, subject: Row | None = None, /, **detail: object) -> None:
        audit(self.tx, self.operator, action, subject, self.workspace.id, **detail)

    async def page(
        self, table: type[R], paging: Paging, *where: ColumnExpressionArgument[bool] | bool
    ) -> Page[R]:
        return await page(
            self.tx, select(table).where(table.workspace_id == self.workspace.id, *where), paging
        )

    async def get(self, table: type[R], row_id: UUID) -> R:
        return self._own(await self.tx.get(table, row_id))

    async def lock(self, table: type[R], row_id: UUID) -> R:
        return self._own(await self.tx.lock(table, row_id))

    async def edit(self, table: type[R], row_id: UUID, version: int) -> R:
        """The row of a `Versioned` table, locked and at its next version. Raises `Stale`."""
        row = await self.lock(table, row_id)
        assert isinstance(row, Versioned)
        row.advance(version)
        return row

    async def lock_workspace(self) -> Workspace:
        if await self.tx.lock(Workspace, self.workspace.id) is None:
            raise NotFound
        return self.workspace

    def _own(self, row: R | None) -> R:
        if row is None or row.workspace_id != self.workspace.id:
            raise NotFound
        return row


def access_deployment(caller: Caller) -> DeploymentScope:
    if not caller.operator.manages_deployment:
        raise Forbidden("Only the operator who manages the deployment can do this.")
    return DeploymentScope(caller.desk, caller.tx, caller.operator, caller.proof)


async def access_workspace(caller: Caller, id_or_slug: UUID | str) -> Scope:
    key = _key(str(id_or_slug).strip().lower())
    found = await operators.granted(caller.tx, caller.operator.id, key) if key else None
    if found is None:
        raise NotFound("You have no such workspace.")
    workspace, grant = found
    return Scope(caller.desk, caller.tx, caller.operator, caller.proof, workspace, grant.owns)


def _key(text: str) -> UUID | str | None:
    try:
        return UUID(text)
    except ValueError:
        return text if re.fullmatch(r"[a-z0-9-]+", text) else None
