"""A repository's standing rules for reviews. Only people set them: no file of the repository does."""

from uuid import UUID

from pydantic import Field

from models.coding.policy import Line
from models.github.content import PullRequest
from models.resources import Input, Versioned
from models.rows import TenantRow, document, parent


class ReviewRules(Input):
    automatic: bool = Field(True, description="Review a pull request when it is opened, ready or pushed to")
    drafts: bool = Field(False, description="Also review drafts automatically")
    bots: bool = Field(False, description="Also review the pull requests of bots automatically")
    forks: bool = Field(False, description="Also review pull requests from forks automatically")
    skip_labels: tuple[Line, ...] = Field((), max_length=100, description="No automatic review with these")
    skip_paths: tuple[Line, ...] = Field((), max_length=100, description="Patterns such as docs/ or *.pb.go")
    max_comments: int = Field(10, ge=0, le=50, description="The inline comments of one review, at most")
    max_parts: int = Field(8, ge=1, le=50, description="The parts in which a large change is read, at most")

    def wants(self, pull: PullRequest) -> bool:
        labels = {label.name.casefold() for label in pull.labels}
        return (
            self.automatic
            and pull.state == "open"
            and (self.drafts or not pull.draft)
            and (self.bots or not pull.user.is_bot)
            and (self.forks or not pull.is_from_fork)
            and labels.isdisjoint(label.casefold() for label in self.skip_labels)
        )


NO_POLICY = ReviewRules(automatic=False)


class ReviewPolicy(TenantRow, Versioned, table=True):
    __tablename__ = "review_policies"

    repository_id: UUID = parent("repositories", index=False, unique=True)
    rules: ReviewRules = document(ReviewRules)
