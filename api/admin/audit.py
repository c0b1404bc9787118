"""Who changed what."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Depends, Query

from activities.oversight import audit
from api.dependencies import InWorkspace, Paged, SignedIn
from models.operators.views import AuditView
from models.resources import Page

router = APIRouter(tags=["audit"])


async def _filter(
    action: Annotated[
        str | None,
        Query(pattern=r"^[A-Za-z_. ]*$", description="How it starts, like `member.` or `Member added`"),
    ] = None,
    subject_id: UUID | None = None,
) -> audit.AuditFilter:
    return audit.AuditFilter(action, subject_id)


Wanted = Annotated[audit.AuditFilter, Depends(_filter)]


@router.get("/workspaces/{workspace_id}/audit")
async def list_workspace_audit(scope: InWorkspace, paging: Paged, wanted: Wanted) -> Page[AuditView]:
    return await audit.workspace_audit(scope, paging, wanted)


@router.get("/operator/audit")
async def list_own_audit(caller: SignedIn, paging: Paged, wanted: Wanted) -> Page[AuditView]:
    """What you changed outside any workspace."""
    return await audit.own_audit(caller, paging, wanted)
