"""Pull request reviews, their findings, and each repository's policy for them."""

from dataclasses import replace

from api.panel.layout import WORKSPACE, Action, Facts, Page, Table, add_for_a_repository, in_state
from api.panel.pages.timeline import cancel, timeline
from models.review.tables import ReviewState

REVIEW = f"{WORKSPACE}/reviews/{{review_id}}"
_POLICIES = f"{WORKSPACE}/review-policies"
_POLICY = f"{_POLICIES}/{{policy_id}}"

POLICIES = Table(
    "Review policies",
    _POLICIES,
    "repository_id rules",
    empty="Without one, a pull request is reviewed only when someone asks.",
    actions=[add_for_a_repository(_POLICIES, "Add a review policy")],
    row_actions=[
        Action("PUT", _POLICY, "Change the review policy", label="Change"),
        Action(
            "DELETE", _POLICY, "Remove the review policy", label="Remove", warning="Automatic reviews stop."
        ),
    ],
)
_REVIEWS = Table(
    "",
    f"{WORKSPACE}/reviews",
    "created_at pull_id state trigger calls ended_at",
    link=REVIEW,
    filters="state",
    empty="Send the bot /review with a pull request's address, or add a review policy to a repository.",
)
_FINDINGS = Table(
    "Findings",
    f"{WORKSPACE}/findings",
    "fault.title fault.severity fault.place.path pull_id state",
    limit=20,
    empty="What the reviews find appears here.",
    row_actions=[
        Action(
            "POST",
            f"{WORKSPACE}/findings/{{finding_id}}/dismiss",
            "Dismiss this finding",
            label="Dismiss",
            warning="Later reviews do not raise it again.",
            when=in_state("open"),
        )
    ],
)
_CANCEL = replace(cancel(REVIEW, "review"), when=lambda review: ReviewState(review["state"]).can_stop)
_FIELDS = "pull_id head state trigger coverage posted.url notice workflow_id"

PAGES = [
    Page(f"{WORKSPACE}/reviews", "Reviews", [_REVIEWS, _FINDINGS], menu="Work"),
    Page(
        REVIEW,
        "Review",
        [Facts("Details", REVIEW, _FIELDS, actions=[_CANCEL]), timeline(REVIEW)],
        live=True,
    ),
]
