"""What operators send and are shown of reviews, findings and policies."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from models.github.types import Published
from models.oversight.views import EffectView
from models.resources import Change, Input, View
from models.review.findings import Coverage, Fault, FindingState
from models.review.policy import ReviewRules
from models.review.tables import ReviewState, Trigger


class ReviewedPullView(View):
    id: UUID
    repository_id: UUID
    number: int
    url: str
    is_open: bool
    head: str | None
    summary: Published | None


class ReviewView(View):
    id: UUID
    pull_id: UUID
    head: str
    state: ReviewState
    trigger: Trigger
    user_id: int
    coverage: Coverage | None
    posted: Published | None
    notice: str
    calls: int
    created_at: datetime
    ended_at: datetime | None


class ReviewDetail(ReviewView):
    workflow_id: str
    effects: Sequence[EffectView]


class FindingView(View):
    id: UUID
    pull_id: UUID
    review_id: UUID
    number: int
    state: FindingState
    fault: Fault
    comment: Published | None


class ReviewPolicyView(View):
    id: UUID
    repository_id: UUID
    version: int
    rules: ReviewRules


class NewReviewPolicy(Input):
    repository_id: UUID
    rules: ReviewRules = ReviewRules()


class ReviewPolicyChange(Change):
    rules: ReviewRules
