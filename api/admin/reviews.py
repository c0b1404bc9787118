"""Pull request reviews, their findings, and the repositories' policies for them."""

from uuid import UUID

from fastapi import APIRouter

from activities.review import admin
from api.dependencies import InWorkspace, Paged, ReadVersion
from models.resources import Page
from models.review.findings import FindingState
from models.review.tables import ReviewState
from models.review.views import (
    FindingView,
    NewReviewPolicy,
    ReviewDetail,
    ReviewedPullView,
    ReviewPolicyChange,
    ReviewPolicyView,
    ReviewView,
)

router = APIRouter(prefix="/workspaces/{workspace_id}", tags=["reviews"])


@router.get("/reviewed-pulls")
async def list_reviewed_pulls(scope: InWorkspace, paging: Paged) -> Page[ReviewedPullView]:
    return await admin.list_pulls(scope, paging)


@router.get("/reviews")
async def list_reviews(
    scope: InWorkspace, paging: Paged, pull_id: UUID | None = None, state: ReviewState | None = None
) -> Page[ReviewView]:
    return await admin.list_reviews(scope, paging, pull_id, state)


@router.get("/reviews/{review_id}")
async def show_review(scope: InWorkspace, review_id: UUID) -> ReviewDetail:
    return await admin.show_review(scope, review_id)


@router.post("/reviews/{review_id}/cancel")
async def cancel_review(scope: InWorkspace, review_id: UUID) -> ReviewView:
    return await admin.cancel_review(scope, review_id)


@router.get("/findings")
async def list_findings(
    scope: InWorkspace, paging: Paged, pull_id: UUID | None = None, state: FindingState | None = None
) -> Page[FindingView]:
    return await admin.list_findings(scope, paging, pull_id, state)


@router.post("/findings/{finding_id}/dismiss")
async def dismiss_finding(scope: InWorkspace, finding_id: UUID) -> FindingView:
    return await admin.dismiss_finding(scope, finding_id)


@router.get("/review-policies")
async def list_review_policies(scope: InWorkspace, paging: Paged) -> Page[ReviewPolicyView]:
    return await admin.list_policies(scope, paging)


@router.post("/review-policies", status_code=201)
async def add_review_policy(scope: InWorkspace, new: NewReviewPolicy) -> ReviewPolicyView:
    return await admin.add_policy(scope, new)


@router.get("/review-policies/{policy_id}")
async def show_review_policy(scope: InWorkspace, policy_id: UUID) -> ReviewPolicyView:
    return await admin.show_policy(scope, policy_id)


@router.put("/review-policies/{policy_id}")
async def change_review_policy(
    scope: InWorkspace, policy_id: UUID, change: ReviewPolicyChange
) -> ReviewPolicyView:
    return await admin.change_policy(scope, policy_id, change)


@router.delete("/review-policies/{policy_id}", status_code=204)
async def remove_review_policy(scope: InWorkspace, policy_id: UUID, version: ReadVersion) -> None:
    await admin.remove_policy(scope, policy_id, version)
