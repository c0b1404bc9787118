"""Queries about pull requests under review."""

from datetime import datetime
from uuid import UUID

from sqlmodel import col, select

from infra.db.database import Tx
from models.review.policy import NO_POLICY, ReviewPolicy, ReviewRules
from models.review.tables import Finding, PullReview, ReviewedPull, ReviewReply


async def policy(tx: Tx, repository_id: UUID) -> ReviewPolicy | None:
    return await tx.first(select(ReviewPolicy).where(ReviewPolicy.repository_id == repository_id))


async def rules(tx: Tx, repository_id: UUID) -> ReviewRules:
    return found.rules if (found := await policy(tx, repository_id)) else NO_POLICY


async def watched(tx: Tx) -> list[tuple[UUID, datetime]]:
    policies = select(ReviewPolicy.repository_id, ReviewPolicy.created_at)
    pulls = select(ReviewedPull.repository_id, ReviewedPull.created_at).where(ReviewedPull.is_open)
    return [*await tx.exec(policies), *await tx.exec(pulls)]


async def lock_pull(tx: Tx, repository_id: UUID, number: int) -> ReviewedPull | None:
    query = select(ReviewedPull).where(
        ReviewedPull.repository_id == repository_id, ReviewedPull.number == number
    )
    return await tx.first(query.with_for_update(key_share=True).execution_options(populate_existing=True))


async def of_pull(tx: Tx, pull_id: UUID) -> list[PullReview]:
    """Oldest first."""
    query = select(PullReview).where(PullReview.pull_id == pull_id)
    return await tx.all(query.order_by(col(PullReview.id)))


async def findings(tx: Tx, pull_id: UUID) -> list[Finding]:
    return await tx.all(select(Finding).where(Finding.pull_id == pull_id).order_by(col(Finding.number)))


async def owed_replies(tx: Tx, pull_id: UUID) -> list[ReviewReply]:
    query = select(ReviewReply).where(ReviewReply.pull_id == pull_id, col(ReviewReply.ended_at).is_(None))
    return await tx.all(query.order_by(col(ReviewReply.id)))


async def open_in_chat(tx: Tx, workspace_id: UUID, chat_id: int) -> list[tuple[PullReview, ReviewedPull]]:
    query = select(PullReview, ReviewedPull).where(
        PullReview.pull_id == ReviewedPull.id,
        PullReview.workspace_id == workspace_id,
        PullReview.chat_id == chat_id,
        col(PullReview.ended_at).is_(None),
    )
    return list(await tx.exec(query.order_by(col(PullReview.id))))


async def lock_policy(tx: Tx, repository_id: UUID) -> ReviewPolicy:
    query = select(ReviewPolicy).where(ReviewPolicy.repository_id == repository_id)
    return (await tx.exec(query.with_for_update())).one()
