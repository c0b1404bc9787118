"""Reading the audit. An operator sees their workspaces' entries, and outside those only their own."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import ColumnElement, func
from sqlmodel import col, select

from activities.access.scopes import Caller, Scope
from activities.oversight.audit_names import with_names
from infra.db.paging import page
from models.operators.views import AuditView
from models.oversight.audit import AuditEntry
from models.resources import Page, Paging


@dataclass(frozen=True)
class AuditFilter:
    action: str | None = None  # how it starts, such as "member."
    subject_id: UUID | None = None


async def workspace_audit(scope: Scope, paging: Paging, wanted: AuditFilter) -> Page[AuditView]:
    return await _entries(scope, col(AuditEntry.workspace_id) == scope.workspace.id, paging, wanted)


async def own_audit(caller: Caller, paging: Paging, wanted: AuditFilter) -> Page[AuditView]:
    """The caller's audit entries outside workspaces, and for the deployment's operator, the CLI's too."""
    theirs = col(AuditEntry.operator_id) == caller.operator.id
    if caller.operator.manages_deployment:
        theirs |= col(AuditEntry.operator_id).is_(None)
    return await _entries(caller, col(AuditEntry.workspace_id).is_(None) & theirs, paging, wanted)


async def _entries(
    caller: Caller, visible: ColumnElement[bool], paging: Paging, wanted: AuditFilter
) -> Page[AuditView]:
    query = select(AuditEntry).where(
        visible,
        wanted.action is None
        or func.translate(AuditEntry.action, "_.", "  ").startswith(_words(wanted.action)),
        wanted.subject_id is None or AuditEntry.subject_id == wanted.subject_id,
    )
    found = await page(caller.tx, query, paging)
    workspace_id = caller.workspace.id if isinstance(caller, Scope) else None
    return Page(items=await with_names(caller.tx, workspace_id, found.items), next_cursor=found.next_cursor)


def _words(action: str) -> str:
    return action.strip().lower().replace("_", " ").replace(".", " ")
