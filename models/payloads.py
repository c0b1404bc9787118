"""Workflow arguments and activity results. Temporal stores them, so they hold ids and never content."""

from enum import StrEnum
from uuid import UUID

from models.frozen import Frozen


class Ref(Frozen):
    """The row that a workflow is about. Everything else is read from PostgreSQL."""

    id: UUID


class JobRef(Ref):
    workflow: str


class NextStep(StrEnum):
    WAIT = "wait"
    READ_PIECES = "read_pieces"
    USE_TOOLS = "use_tools"
    DELIVER = "deliver"
    DELIVER_ANSWER = "deliver_answer"  # as DELIVER, and the run has just ended in an answer
