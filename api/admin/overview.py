"""What needs a person, how a workspace is doing, and its charges for a spreadsheet."""

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from activities.oversight import export, overview
from api.admin.spending import Month, first_day
from api.dependencies import InWorkspace, SignedIn
from models.oversight.overview import Activity, Overview

router = APIRouter(tags=["overview"])


class _Csv(StreamingResponse):
    media_type = "text/csv"


@router.get("/overview")
async def read_overview(caller: SignedIn) -> Overview:
    """Across all your workspaces."""
    return await overview.read_overview(caller)


@router.get("/workspaces/{workspace_id}/activity")
async def read_activity(scope: InWorkspace) -> Activity:
    return await overview.read_activity(scope)


@router.get("/workspaces/{workspace_id}/usage/export", response_class=_Csv, status_code=200)
async def export_usage(scope: InWorkspace, month: Month = None) -> _Csv:
    """One line for each charge. Amounts are US dollars, and empty if the price is unknown."""
    first = first_day(month)
    name = f"repodesk-{scope.workspace.slug}-{first:%Y-%m}.csv"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return _Csv(export.export_charges(scope, first), headers=headers)
