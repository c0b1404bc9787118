"""What operators send and are shown of tasks and policies. A task's conversation is not among it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import Field

from models.coding.policy import VARIABLE_NAME, Rules
from models.coding.tables import Result, Stage, Voice
from models.github.types import Published
from models.oversight.views import EffectView
from models.resources import Change, Input, View

_Secrets = Annotated[
    dict[
        Annotated[str, Field(pattern=f"^{VARIABLE_NAME}$")],
        Annotated[str, Field(max_length=8000, pattern=r"^([ -~]{8,})?$")],
    ],
    Field(
        default_factory=dict,
        max_length=20,
        json_schema_extra={"writeOnly": True},
        description="Variables for set-up alone, such as a private registry's token, of 8 characters or "
        "more. Those that are stored stay, and an empty value removes one.",
    ),
]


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
    secret_names: Sequence[str] = ()


class NewPolicy(Input):
    repository_id: UUID
    rules: Rules
    secrets: _Secrets


class PolicyChange(Change):
    rules: Rules
    secrets: _Secrets
