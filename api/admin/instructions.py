"""Instructions and skills. A draft or an import has no effect until one of its revisions is approved."""

from uuid import UUID

from fastapi import APIRouter

from activities.instructions import admin
from api.dependencies import InWorkspace, Paged, ReadVersion
from models.instructions.tables import GuidanceKind
from models.instructions.views import (
    Decision,
    GuidanceView,
    NewInstruction,
    NewWording,
    RevisionApproval,
    RevisionView,
    SkillFolder,
)
from models.resources import Page


def _routes(kind: GuidanceKind) -> APIRouter:
    """What the two kinds have in common."""
    routes = APIRouter(prefix=f"/{kind}s", tags=[f"{kind}s"])

    @routes.get("", name=f"list_{kind}s")
    async def list_all(scope: InWorkspace, paging: Paged) -> Page[GuidanceView]:
        return await admin.list_all(scope, kind, paging)

    @routes.get("/{guidance_id}", name=f"read_{kind}")
    async def read(scope: InWorkspace, guidance_id: UUID) -> GuidanceView:
        return await admin.read(scope, kind, guidance_id)

    @routes.get("/{guidance_id}/revisions", name=f"list_{kind}_revisions")
    async def list_revisions(scope: InWorkspace, guidance_id: UUID, paging: Paged) -> Page[RevisionView]:
        return await admin.list_revisions(scope, kind, guidance_id, paging)

    @routes.post("/{guidance_id}/approve", name=f"approve_{kind}")
    async def approve(scope: InWorkspace, guidance_id: UUID, approval: RevisionApproval) -> GuidanceView:
        """Puts this revision in force for the runs that start from now on."""
        return await admin.approve(scope, kind, guidance_id, approval)

    @routes.post("/{guidance_id}/disable", name=f"disable_{kind}")
    async def disable(scope: InWorkspace, guidance_id: UUID, decision: Decision) -> GuidanceView:
        return await admin.disable(scope, kind, guidance_id, decision)

    @routes.delete("/{guidance_id}", name=f"delete_{kind}", status_code=204)
    async def delete(scope: InWorkspace, guidance_id: UUID, version: ReadVersion) -> None:
        """With all its revisions."""
        await admin.delete(scope, kind, guidance_id, version)

    return routes


_instructions, _skills = _routes(GuidanceKind.INSTRUCTION), _routes(GuidanceKind.SKILL)


@_instructions.post("", status_code=201)
async def draft_instruction(scope: InWorkspace, new: NewInstruction) -> GuidanceView:
    return await admin.draft_instruction(scope, new)


@_instructions.post("/{guidance_id}/revisions", status_code=201)
async def reword_instruction(scope: InWorkspace, guidance_id: UUID, new: NewWording) -> GuidanceView:
    return await admin.reword_instruction(scope, guidance_id, new)


@_skills.post("", status_code=201)
async def import_skill(scope: InWorkspace, folder: SkillFolder) -> GuidanceView:
    """A name that is known already gets a new revision."""
    return await admin.import_skill(scope, folder)


router = APIRouter(prefix="/workspaces/{workspace_id}")
router.include_router(_instructions)
router.include_router(_skills)
