"""The only code that adds a revision or puts one in force, from a card or from the admin API alike."""

from collections.abc import Mapping

from sqlmodel import col

from activities.access.audit import Author, audit
from infra.db import instructions
from infra.db.database import Tx
from models.failures import Problem
from models.instructions.tables import MOST_SKILLS, SCOPE_LENGTH, Guidance, GuidanceKind, Revision
from models.rows import now


async def revise(tx: Tx, guidance: Guidance, text: str, files: Mapping[str, str] | None = None) -> Revision:
    """Adds a revision, which has no effect until it is approved. Call it with `guidance` locked."""
    latest = await instructions.latest(tx, guidance)
    revision = Revision(
        workspace_id=guidance.workspace_id,
        guidance_id=guidance.id,
        number=latest.number + 1 if latest else 1,
        text=text,
        files=dict(files or {}),
    )
    return await tx.insert(revision)


async def earlier(tx: Tx, guidance: Guidance, typed: str) -> Revision:
    """The revision to roll back to: the one that `typed` names, like "v2", or else the one before."""
    number = typed.strip().lower().removeprefix("v")
    if typed.strip() and not (number.isdecimal() and len(number) < 10):
        raise Problem("Name the version by its number, such as v2.")
    wanted = (
        col(Revision.number) == int(number) if number else col(Revision.number) < (guidance.approved or 0)
    )
    found = await instructions.revisions(
        tx, guidance, wanted, col(Revision.approved_at).is_not(None), limit=1
    )
    if not found:
        raise Problem("No such version was ever approved." if number else "It has no earlier version.")
    if guidance.enabled and found[0].number == guidance.approved:
        raise Problem("That version is in force already.")
    return found[0]


async def approve(tx: Tx, by: Author, guidance: Guidance, revision: Revision) -> None:
    await check_room(tx, guidance, revision.text)
    guidance.approved, guidance.enabled = revision.number, True
    revision.approved_at = revision.approved_at or now()
    audit(tx, by, f"{guidance.kind}.approved", guidance, guidance.workspace_id, revision=revision.number)


def disable(tx: Tx, by: Author, guidance: Guidance) -> None:
    guidance.enabled = False
    audit(tx, by, f"{guidance.kind}.disabled", guidance, guidance.workspace_id)


async def check_room(tx: Tx, guidance: Guidance, text: str) -> None:
    others = await instructions.in_force_beside(tx, guidance)
    if guidance.kind is GuidanceKind.SKILL:
        if len(others) >= MOST_SKILLS:
            raise Problem(f"A workspace can have {MOST_SKILLS} skills enabled. Disable one first.")
    elif len(text) + sum(len(revision.text) for _, revision in others) > SCOPE_LENGTH:
        raise Problem(
            f"The instructions of one scope can hold {SCOPE_LENGTH:,} characters. Remove one first."
        )
