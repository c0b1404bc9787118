"""A pull request under review: its reviews, its findings and its pending replies."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import UniqueConstraint
from sqlmodel import Field

from models.frozen import Frozen
from models.github.types import Account, Published
from models.review.findings import Coverage, EarlierFinding, Fault, FindingState, Judgement
from models.rows import ActorRow, TenantRow, big, choice, document, parent, prose


class ReviewedPull(TenantRow, table=True):
    """A pull request under review. Lock it before changing any of its reviews, findings or replies."""

    __tablename__ = "reviewed_pulls"
    __table_args__ = (UniqueConstraint("repository_id", "number"),)

    repository_id: UUID = parent("repositories", index=False)
    number: int
    url: str
    is_open: bool = True
    head: str | None = None  # the last one that was judged: findings are numbered as its lines are
    seen: dict[str, tuple[str, ...]] = document(dict[str, tuple[str, ...]], default_factory=dict)
    description: str = prose(default="")
    summary: Published | None = document(Published, default=None)
    numbered: int = 0  # findings ever made; retention and erasure can delete their rows
    revision: int = 0  # of what the summary should say
    shown: int = 0
    stumbles: int = 0


class Work(StrEnum):
    EXAMINE = "examine"
    PUBLISH = "publish"
    SUMMARIZE = "summarize"
    EXPLAIN = "explain"
    REPLY = "reply"

    @property
    def lane(self) -> "Work":
        """The queue that this work runs in. Replies have their own, so they do not wait for a review."""
        return self if self in {Work.EXPLAIN, Work.REPLY} else Work.EXAMINE

    @property
    def uses_model(self) -> bool:
        return self in {Work.EXAMINE, Work.EXPLAIN}


class Trigger(StrEnum):
    POLICY = "policy"
    COMMENT = "comment"
    CHAT = "chat"


class ReviewWorkItem(ActorRow):
    """A queued review or reply. If the asker is not a known member, it runs as the most senior one."""

    key: str = Field(unique=True)
    pull_id: UUID = parent("reviewed_pulls")
    trigger: Trigger = choice(Trigger)
    asker: Account | None = document(Account, default=None)
    thread_id: int | None = big(default=None)  # the first comment of the review thread that asked
    holder: UUID | None = None  # the one attempt that may call the model
    calls: int = 0
    stumbles: int = 0
    ended_at: datetime | None = None


class ReviewState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    JUDGED = "judged"
    PUBLISHING = "publishing"

    PUBLISHED = "published"
    FAILED = "failed"
    SUPERSEDED = "superseded"
    CANCELLED = "cancelled"

    @property
    def can_stop(self) -> bool:
        return self in {ReviewState.QUEUED, ReviewState.RUNNING, ReviewState.JUDGED}


class PullReview(ReviewWorkItem, table=True):
    __tablename__ = "reviews"

    head: str
    state: ReviewState = choice(ReviewState, default=ReviewState.QUEUED)
    judgement: Judgement | None = document(Judgement, default=None)  # until its findings have rows
    coverage: Coverage | None = document(Coverage, default=None)
    posts: bool = False  # it is the one that posts the GitHub review of this head
    posted: Published | None = document(Published, default=None)
    notice: str = prose(default="")  # why it failed, as Markdown

    @property
    def work(self) -> Work:
        return Work.EXAMINE if self.state in {ReviewState.QUEUED, ReviewState.RUNNING} else Work.PUBLISH


class ReviewReply(ReviewWorkItem, table=True):
    __tablename__ = "review_replies"

    question: str = prose(default="")
    text: str | None = prose(default=None)  # None until the question is answered

    @property
    def work(self) -> Work:
        return Work.EXPLAIN if self.text is None else Work.REPLY


class Finding(TenantRow, table=True):
    __tablename__ = "findings"
    __table_args__ = (UniqueConstraint("pull_id", "number"),)

    pull_id: UUID = parent("reviewed_pulls", index=False)
    review_id: UUID = parent("reviews")
    number: int
    fault: Fault = document(Fault)
    state: FindingState = choice(FindingState, default=FindingState.OPEN)
    inline: bool = False  # it was given a place in its review
    comment: Published | None = document(Published, default=None)
    marked_fixed: bool = False  # what its comment says

    @property
    def known(self) -> EarlierFinding:
        return EarlierFinding(number=self.number, state=self.state, fault=self.fault)

    def is_thread(self, first_comment_id: int | None) -> bool:
        return self.comment is not None and self.comment.number == first_comment_id


class Due(Frozen):
    """All that a pull request's workflow is told."""

    work: Work
    id: UUID
    host: str | None = None
    pause: float = 0
