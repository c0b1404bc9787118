"""The way through the sample project that the chat page suggests."""

from demo.page import TourStep
from demo.sample.story import Sample

INTRODUCTION = (
    "You lead the team of a small tea shop. One pull request waits for your review, "
    "one has failing tests and one is ready to merge. The tour below goes through them."
)
SUGGESTIONS = (
    "Merge #5",
    "Close #3 as a duplicate of #2",
    "/task #1",
    "Where is TAX_RATE used?",
    "Every weekday at 9, recap what merged",
    "/help",
)
_APPROVE = "Read the card, and tap Approve."
_NO_SANDBOX = "If the bot says that it cannot, tap Skip."


def tour_of(sample: Sample, lead_id: int, teammate_id: int) -> list[TourStep]:
    failing, to_review, ready = sample.failing, sample.to_review, sample.ready
    return [
        TourStep("Ask about the code", lead_id, "How is the total of a cart worked out?"),
        TourStep("See what waits for you", lead_id, "/inbox"),
        TourStep("Explain the failure", lead_id, f"Why is CI failing on #{failing.number}?"),
        TourStep(
            "Have it fixed",
            lead_id,
            f"/task #{failing.number} Fix the failing test",
            f"{_APPROVE} Codex then works, and CI runs again. {_NO_SANDBOX}",
            lambda: sample.repo.ci.results_of(failing.head_sha) == {"test": "success"},
        ),
        TourStep(
            "Have a change reviewed",
            lead_id,
            f"/review {to_review.number}",
            f"{_APPROVE} The finding is posted here and on GitHub. {_NO_SANDBOX}",
            lambda: any(comment.user.type == "Bot" for comment in to_review.comments),
        ),
        TourStep("Merge", lead_id, f"Merge #{ready.number}", _APPROVE, lambda: ready.merged_at is not None),
        TourStep(
            "Approve the fix",
            teammate_id,
            f"Approve #{failing.number}",
            _APPROVE,
            lambda: failing.mergeability.decision == "APPROVED",
        ),
        TourStep("Catch up", lead_id, "/recap"),
    ]
