"""What an operator sees first: what needs a person, and how a workspace is doing."""

from collections.abc import Sequence
from datetime import date, datetime
from enum import StrEnum

from pydantic import Field

from models.conditions import ConditionView
from models.jobs import Queue
from models.providers.prices import Total
from models.resources import View


class Need(StrEnum):
    """The most pressing first."""

    NO_WORKER = "no_worker"
    PAUSED = "paused"
    UNCERTAIN_EFFECTS = "uncertain_effects"
    PARKED_UPDATES = "parked_updates"
    MISSED_SCHEDULES = "missed_schedules"
    BUDGET = "budget"


class Concern(View):
    need: Need
    count: int = Field(1, description="For a budget, the percentage that is used.")
    workspace: str | None = Field(None, description="Its slug. Null for the deployment.")


class WorkerView(View):
    process: str
    queue: Queue
    seen_at: datetime


class Overview(View):
    concerns: Sequence[Concern]
    conditions: Sequence[ConditionView] = Field((), description="The most urgent first.")
    workers: Sequence[WorkerView] = Field(description="Empty unless you manage the deployment.")


class Day(View):
    day: date = Field(description="In UTC.")
    requests: int
    seconds: float | None = Field(description="The median time to an answer, over the day's last 200.")
    spent: Total
    unpriced_calls: int = Field(0, description="Model calls that `spent` leaves out, for lack of a price.")


class Pending(View):
    workflow: str
    count: int


class Activity(View):
    lacks: Sequence[str] = Field(description="What the workspace needs before it can work.")
    queue_seconds: float = Field(description="How long the oldest queued request has waited.")
    pending: Sequence[Pending]
    days: Sequence[Day]
