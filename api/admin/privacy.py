"""Deleting a workspace. Its retention is a section of its settings."""

from typing import Annotated

from fastapi import APIRouter, Query

from activities.privacy import admin
from api.dependencies import InWorkspace, ReadVersion

router = APIRouter(tags=["workspaces"])


@router.delete("/workspaces/{workspace_id}", status_code=204)
async def delete_workspace(
    scope: InWorkspace,
    version: ReadVersion,
    slug: Annotated[str, Query(max_length=100, description="The workspace's slug, as confirmation.")],
) -> None:
    """Stops its work and deletes all that it holds. This cannot be undone."""
    await admin.delete_workspace(scope, version, slug)
