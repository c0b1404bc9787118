"""The row that a job is about, and how its work ended."""

from uuid import UUID

from sqlmodel import SQLModel

from infra.db import reviews
from infra.db.database import Tx
from models.approvals import Approval
from models.automations.tables import Occurrence
from models.chat.runs import Run, RunState
from models.coding.tables import Task
from models.delivery.tables import Delivery
from models.github.accounts import GitHubSignIn
from models.jobs import DONE, JobKind
from models.opencode.tables import HostCommand, Turn
from models.review.tables import PullReview

_TABLES: dict[str, type[SQLModel]] = {
    JobKind.APPROVAL: Approval,
    JobKind.CHAT: Run,
    JobKind.DELIVERY: Delivery,
    JobKind.GITHUB_SIGN_IN: GitHubSignIn,
    JobKind.OCCURRENCE: Occurrence,
    JobKind.OPENCODE_ERRAND: HostCommand,
    JobKind.OPENCODE_TURN: Turn,
    JobKind.TASK: Task,
}


async def subject_of(tx: Tx, workflow: str, subject_id: UUID) -> SQLModel | None:
    """The row that a job is about: for a pull request, its latest review. None for background upkeep."""
    if workflow == JobKind.REVIEW:
        return next(reversed(await reviews.of_pull(tx, subject_id)), None)
    return await tx.get(_TABLES[workflow], subject_id) if workflow in _TABLES else None


def outcome_of(subject: SQLModel | None) -> str:
    match subject:
        case Run(state=RunState.FAILED):
            return "notice"
        case Task(stage=stage):
            return stage
        case Approval() | Delivery() | Occurrence() | PullReview() | Run() | Turn():
            return subject.state
    return DONE
