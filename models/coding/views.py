"""What operators send and are shown of tasks and policies. A task's conversation is not among it."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from models.coding.policy import Rules
from models.coding.tables import Result, Stage, Voice
from models.github.types import Published
from models.oversight.views import EffectView
from models.resources import Change, Input, View


class TaskView(View):
    id: UUID
    repository_id: UUID
    user_id: int
    title: str
    stage: Stage
    base_branch: str
    branch: str
    issue_url: str | None
    pull: Published | None
    result: Result | None
    calls: int
    created_at: datetime
    moved_at: datetime
    ended_at: datetime | None


class EntryView(View):
    created_at: datetime
    number: int
    voice: Voice
    user_id: int | None


class TaskDetail(TaskView):
    workflow_id: str
    cost: str
    steps: Sequence[EntryView]
    effects: Sequence[EffectView]


class PolicyView(View):
    id: UUID
    repository_id: UUID
    version: int
    rules: Rules


class NewPolicy(Input):
    repository_id: UUID
    rules: Rules


class PolicyChange(Change):
    rules: Rules
