"""Admin operations on instructions and skills. People's personal ones are hidden from operators."""

from uuid import UUID

from sqlmodel import col

from activities.access.scopes import Scope
from activities.instructions import revisions
from infra.db import instructions
from infra.source.diff import unified_diff
from models.failures import Invalid, NotFound
from models.instructions.skills import read_skill
from models.instructions.tables import Guidance, GuidanceKind, Revision
from models.instructions.views import (
    Decision,
    GuidanceView,
    NewInstruction,
    NewWording,
    RevisionApproval,
    RevisionView,
    SkillFolder,
)
from models.resources import Page, Paging
from models.workspaces.tables import Group


async def list_all(scope: Scope, kind: GuidanceKind, paging: Paging) -> Page[GuidanceView]:
    page = await scope.page(Guidance, paging, Guidance.kind == kind, col(Guidance.user_id).is_(None))
    return Page(items=[await _view(scope, each) for each in page.items], next_cursor=page.next_cursor)


async def read(scope: Scope, kind: GuidanceKind, guidance_id: UUID) -> GuidanceView:
    return await _view(scope, _of_kind(kind, await scope.get(Guidance, guidance_id)))


async def list_revisions(
    scope: Scope, kind: GuidanceKind, guidance_id: UUID, paging: Paging
) -> Page[RevisionView]:
    guidance = _of_kind(kind, await scope.get(Guidance, guidance_id))
    page = await scope.page(Revision, paging, Revision.guidance_id == guidance.id)
    in_force = (
        await instructions.numbered(scope.tx, guidance, guidance.approved) if guidance.enabled else None
    )
    views = []
    for revision in page.items:
        before = await instructions.numbered(scope.tx, guidance, revision.number - 1)
        diff = await _diff(before, revision)
        from_in_force = diff if before is in_force else await _diff(in_force, revision)
        views.append(RevisionView(**revision.model_dump(), diff=diff, diff_from_in_force=from_in_force))
    return Page(items=views, next_cursor=page.next_cursor)


async def draft_instruction(scope: Scope, new: NewInstruction) -> GuidanceView:
    if new.topic_id and not new.group_id:
        raise Invalid("topic_id", "A topic belongs to a group, so choose the group too.")
    guidance = Guidance(
        workspace_id=scope.workspace.id,
        kind=GuidanceKind.INSTRUCTION,
        chat_id=(await scope.get(Group, new.group_id)).chat_id if new.group_id else None,
        topic_id=new.topic_id or 0,
        all_topics=bool(new.group_id) and new.topic_id is None,
    )
    return await _draft(scope, await scope.tx.insert(guidance), new.text)


async def reword_instruction(scope: Scope, guidance_id: UUID, new: NewWording) -> GuidanceView:
    return await _draft(
        scope, await _edit(scope, GuidanceKind.INSTRUCTION, guidance_id, new.version), new.text
    )


async def import_skill(scope: Scope, folder: SkillFolder) -> GuidanceView:
    """A known name gets a new revision, unless nothing in it differs."""
    skill, workspace = read_skill(folder.files), await scope.lock_workspace()
    if known := await instructions.skill_named(scope.tx, workspace.id, skill.name):
        guidance = await scope.lock(Guidance, known.id)
        if folder.keep_other_files:
            skill = read_skill((await _newest_wanted(scope, guidance)).files | skill.files)
        if (latest := await instructions.latest(scope.tx, guidance)) and latest.files == skill.files:
            scope.audit("skill.unchanged", guidance)
            return await _view(scope, guidance)
        guidance.advance(guidance.version)
    else:
        guidance = Guidance(workspace_id=workspace.id, kind=GuidanceKind.SKILL, name=skill.name)
        await scope.tx.insert(guidance)
    return await _draft(scope, guidance, skill.description, skill.files)


async def approve(
    scope: Scope, kind: GuidanceKind, guidance_id: UUID, approval: RevisionApproval
) -> GuidanceView:
    guidance = await _edit(scope, kind, guidance_id, approval.version)
    if (revision := await instructions.numbered(scope.tx, guidance, approval.revision)) is None:
        raise Invalid("revision", "It has no revision of that number.")
    await revisions.approve(scope.tx, scope.operator, guidance, revision)
    return await _view(scope, guidance)


async def disable(scope: Scope, kind: GuidanceKind, guidance_id: UUID, decision: Decision) -> GuidanceView:
    guidance = await _edit(scope, kind, guidance_id, decision.version)
    revisions.disable(scope.tx, scope.operator, guidance)
    return await _view(scope, guidance)


async def delete(scope: Scope, kind: GuidanceKind, guidance_id: UUID, version: int) -> None:
    guidance = await _edit(scope, kind, guidance_id, version)
    scope.audit(f"{kind}.deleted", guidance, name=guidance.name)
    await scope.tx.delete(guidance)


async def _edit(scope: Scope, kind: GuidanceKind, guidance_id: UUID, version: int) -> Guidance:
    guidance = _of_kind(kind, await scope.lock(Guidance, guidance_id))
    guidance.advance(version)
    return guidance


def _of_kind(kind: GuidanceKind, guidance: Guidance) -> Guidance:
    if guidance.kind is not kind or guidance.user_id:
        raise NotFound
    return guidance


async def _draft(
    scope: Scope, guidance: Guidance, text: str, files: dict[str, str] | None = None
) -> GuidanceView:
    revision = await revisions.revise(scope.tx, guidance, text, files)
    scope.audit(f"{guidance.kind}.drafted", guidance, revision=revision.number)
    return await _view(scope, guidance)


async def _newest_wanted(scope: Scope, guidance: Guidance) -> Revision:
    """The newest revision that counts: a pending draft, or else the one approved last."""
    if (latest := await instructions.latest(scope.tx, guidance)) is None:
        raise NotFound
    approved = await instructions.numbered(scope.tx, guidance, guidance.approved)
    return approved if approved and latest.approved_at else latest


async def _view(scope: Scope, guidance: Guidance) -> GuidanceView:
    if (latest := await instructions.latest(scope.tx, guidance)) is None:
        raise NotFound
    shown = await instructions.numbered(scope.tx, guidance, guidance.approved) or latest
    return GuidanceView(
        **guidance.model_dump(),
        reach=guidance.reach,
        latest=latest.number,
        text=shown.text,
        draft=None if latest.approved_at else latest.text,
    )


async def _diff(before: Revision | None, after: Revision) -> str:
    old, new = ((each.files or {"instruction": each.text}) if each else {} for each in (before, after))
    diffs = [await unified_diff(path, old.get(path, ""), new.get(path, "")) for path in sorted({*old, *new})]
    return "\n".join(filter(None, diffs))
