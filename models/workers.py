"""The worker processes that have been heard from."""

from datetime import datetime

from sqlmodel import Field, SQLModel

from models.jobs import Queue
from models.rows import choice


class WorkerSighting(SQLModel, table=True):
    __tablename__ = "workers"

    process: str = Field(primary_key=True)  # pid@host
    queue: Queue = choice(Queue, primary_key=True)
    seen_at: datetime
