"""What operators send and are shown. A write carries the version that it read, and lists come in pages."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Generic, Self, TypeVar
from uuid import UUID

from pydantic import ConfigDict, Field, field_validator
from sqlalchemy.orm import class_mapper
from sqlalchemy.orm.attributes import instance_state
from sqlmodel import SQLModel

from models.failures import Invalid, Stale
from models.frozen import Frozen

T = TypeVar("T")
U = TypeVar("U")

_SURROGATE = re.compile("[\ud800-\udfff]")
BEFORE_EDIT = "before_edit"
Version = Annotated[int, Field(ge=0, lt=2**31, description="The version that you read.")]
Label = Annotated[str, Field(min_length=1, max_length=80, pattern=r"^[^\x00-\x1f\x7f]+$")]
UserId = Annotated[int, Field(gt=0, lt=2**53, description="A Telegram user id.")]


class Versioned(SQLModel):
    """For a table that people edit. It counts their edits, and not the product's own writes."""

    version: int = 1

    def advance(self, read: int) -> None:
        """Increments the version, or raises `Stale` if it is not the one that the caller read.

        Call it with the row locked, and before changing it: the audit takes the old values from here.
        """
        if read != self.version:
            raise Stale
        state = instance_state(self)
        state.info[BEFORE_EDIT] = dict(state.dict)
        self.version += 1


class Input(Frozen):
    """A misspelt field is an error, not a change that silently did nothing."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    @field_validator("*")
    @classmethod
    def _refuse_broken_text(cls, value: T) -> T:
        if has_broken_text(value):
            raise ValueError("it holds a broken character, such as half an emoji")
        return value


def has_broken_text(value: object) -> bool:
    """Whether it holds half a surrogate pair, which JSON and YAML can spell and UTF-8 cannot."""
    if isinstance(value, dict):
        return has_broken_text([*value, *value.values()])
    if isinstance(value, list | tuple):
        return any(map(has_broken_text, value))
    return isinstance(value, str) and _SURROGATE.search(value) is not None


class Change(Input):
    """Its other fields are optional, and named after the columns that they set."""

    version: Version

    def apply(self, row: SQLModel) -> dict[str, object]:
        """Sets the columns that were sent, and returns those that differ, for the audit."""
        columns = class_mapper(type(row)).columns
        changed: dict[str, object] = {}
        for name in sorted(self.model_fields_set.intersection(columns.keys()) - {"version"}):
            value = getattr(self, name)
            if value is None and not columns[name].nullable:
                raise Invalid(name, f"{name} cannot be null. Leave it out to keep it as it is.")
            if value != getattr(row, name):
                setattr(row, name, value)
                changed[name] = value
        return changed


class View(Frozen):
    """Only the fields that it names leave the database."""

    model_config = ConfigDict(from_attributes=True)

    @classmethod
    def of(cls, row: object) -> Self:
        return cls.model_validate(row)


class Paging(Frozen):
    cursor: UUID | None = None
    limit: int = 50


class Page(Frozen, Generic[T]):
    """Newest first. Rows that arrive or go meanwhile never shift a later page."""

    items: Sequence[T]
    next_cursor: UUID | None = Field(description="Pass it as `cursor` for the next page. Null on the last.")

    def map(self, show: Callable[[T], U]) -> "Page[U]":
        return Page(items=[show(item) for item in self.items], next_cursor=self.next_cursor)
