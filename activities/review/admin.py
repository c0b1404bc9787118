"""Admin operations on a workspace's reviews, findings and review policies."""

from uuid import UUID

from activities.access.scopes import Scope
from activities.review import queue
from infra.db import oversight
from models.failures import Conflict
from models.jobs import workflow_id
from models.oversight.views import EffectView
from models.repositories import Repository
from models.resources import Page, Paging
from models.review.findings import FindingState
from models.review.policy import ReviewPolicy
from models.review.tables import Finding, PullReview, ReviewedPull, ReviewState
from models.review.views import (
    FindingView,
    NewReviewPolicy,
    ReviewDetail,
    ReviewedPullView,
    ReviewPolicyChange,
    ReviewPolicyView,
    ReviewView,
)


async def list_pulls(scope: Scope, paging: Paging) -> Page[ReviewedPullView]:
    return (await scope.page(ReviewedPull, paging)).map(ReviewedPullView.of)


async def list_reviews(
    scope: Scope, paging: Paging, pull_id: UUID | None, state: ReviewState | None
) -> Page[ReviewView]:
    where = pull_id is None or PullReview.pull_id == pull_id, state is None or PullReview.state == state
    return (await scope.page(PullReview, paging, *where)).map(ReviewView.of)


async def show_review(scope: Scope, review_id: UUID) -> ReviewDetail:
    review = await scope.get(PullReview, review_id)
    return ReviewDetail(
        **dict(ReviewView.of(review)),
        workflow_id=workflow_id(queue.WORKFLOW, review.pull_id),
        effects=[EffectView.of(effect) for effect in await oversight.effects_of(scope.tx, review.id)],
    )


async def cancel_review(scope: Scope, review_id: UUID) -> ReviewView:
    pull = await scope.lock(ReviewedPull, (await scope.get(PullReview, review_id)).pull_id)
    review = await scope.lock(PullReview, review_id)
    if not review.state.can_stop:
        raise Conflict("That review is over, or is already being published.")
    await queue.end(scope.desk, scope.tx, pull, review, ReviewState.CANCELLED)
    scope.audit("review.cancelled", review)
    return ReviewView.of(review)


async def list_findings(
    scope: Scope, paging: Paging, pull_id: UUID | None, state: FindingState | None
) -> Page[FindingView]:
    where = pull_id is None or Finding.pull_id == pull_id, state is None or Finding.state == state
    return (await scope.page(Finding, paging, *where)).map(FindingView.of)


async def dismiss_finding(scope: Scope, finding_id: UUID) -> FindingView:
    pull = await scope.lock(ReviewedPull, (await scope.get(Finding, finding_id)).pull_id)
    finding = await scope.lock(Finding, finding_id)
    await queue.dismiss(scope.desk, scope.tx, pull, [finding])
    scope.audit("finding.dismissed", finding)
    return FindingView.of(finding)


async def list_policies(scope: Scope, paging: Paging) -> Page[ReviewPolicyView]:
    return (await scope.page(ReviewPolicy, paging)).map(ReviewPolicyView.of)


async def show_policy(scope: Scope, policy_id: UUID) -> ReviewPolicyView:
    return ReviewPolicyView.of(await scope.get(ReviewPolicy, policy_id))


async def add_policy(scope: Scope, new: NewReviewPolicy) -> ReviewPolicyView:
    repository = await scope.get(Repository, new.repository_id)
    row = ReviewPolicy(workspace_id=scope.workspace.id, repository_id=repository.id, rules=new.rules)
    if (policy := await scope.tx.insert_new(row)) is None:
        raise Conflict("That repository already has a review policy.")
    scope.audit("review_policy.added", policy, rules=policy.rules)
    return ReviewPolicyView.of(policy)


async def change_policy(scope: Scope, policy_id: UUID, change: ReviewPolicyChange) -> ReviewPolicyView:
    policy = await scope.edit(ReviewPolicy, policy_id, change.version)
    policy.rules = change.rules
    scope.audit("review_policy.changed", policy, rules=policy.rules)
    return ReviewPolicyView.of(policy)


async def remove_policy(scope: Scope, policy_id: UUID, version: int) -> None:
    policy = await scope.edit(ReviewPolicy, policy_id, version)
    scope.audit("review_policy.removed", policy)
    await scope.tx.delete(policy)
