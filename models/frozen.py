"""The base of every value that is stored as JSON or crosses a process boundary."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)
