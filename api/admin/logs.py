"""The log of the last seven days, from every process."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import AwareDatetime, Field

from activities.observability import logs
from api.dependencies import InDeployment, Paged
from models.observability.logs import Level, LogView
from models.resources import Page

router = APIRouter(tags=["logs"])

Moment = Annotated[
    AwareDatetime, Field(gt=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))
]


@router.get("/operator/logs")
async def list_logs(
    scope: InDeployment,
    paging: Paged,
    level: Annotated[Level | None, Query(description="This level or worse.")] = None,
    event: Annotated[str | None, Query(pattern=r"^[a-z_]*$", description="How it starts: `github_`")] = None,
    since: Moment | None = None,
) -> Page[LogView]:
    """For the operator who manages the deployment, since it covers every workspace."""
    return await logs.list_logs(scope, paging, logs.LogFilter(level, event, since))
