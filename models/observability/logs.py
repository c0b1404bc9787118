"""The recent log of every process, for operators who cannot read each one's output."""

from datetime import datetime, timedelta
from enum import StrEnum
from uuid import UUID

from models.observability.log_events import EVENTS, Value
from models.resources import View
from models.rows import Row, choice, document

KEPT_FOR = timedelta(days=7)
MOST_KEPT = 10_000


class Level(StrEnum):
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


class LogEntry(Row, table=True):
    __tablename__ = "logs"

    level: Level = choice(Level)
    event: str
    process: str  # pid@host
    detail: dict[str, Value] = document(dict[str, Value])

    @property
    def meaning(self) -> str:
        return EVENTS.get(self.event, "")


class LogView(View):
    id: UUID
    created_at: datetime
    level: Level
    event: str
    meaning: str
    process: str
    detail: dict[str, Value]
