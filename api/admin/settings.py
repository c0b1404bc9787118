"""A workspace's settings, with a typed pair of routes for each section that a feature declares."""

from typing import Any

from fastapi import APIRouter
from pydantic import create_model

from activities.workspaces import sections
from api.dependencies import InWorkspace
from models.resources import Version
from models.workspaces.tables import Section
from models.workspaces.views import SettingsView

router = APIRouter(prefix="/workspaces/{workspace_id}/settings", tags=["settings"])


@router.get("")
async def read_settings(scope: InWorkspace) -> SettingsView:
    """The time zone and the kind of messages are changed on the workspace itself."""
    return sections.read_settings(scope)


def _serve(kind: type[Section]) -> None:
    versioned: Any = create_model(f"Versioned{kind.__name__}", __base__=kind, version=(Version, ...))

    @router.get(f"/{kind.section}", name=f"read_{kind.section}_settings")
    async def read(scope: InWorkspace) -> versioned:
        return versioned(**dict(kind.of(scope.workspace)), version=scope.workspace.version)

    @router.put(f"/{kind.section}", name=f"write_{kind.section}_settings")
    async def write(scope: InWorkspace, body: versioned) -> versioned:
        """A field that is left out returns to its default."""
        fields = dict(body)
        version = fields.pop("version")
        await sections.write_section(scope, kind.model_validate(fields), version)
        return await read(scope)


for _kind in sections.all_sections():
    _serve(_kind)
