"""Retention settings, and the tombstones that record an erasure."""

from typing import ClassVar
from uuid import UUID

from pydantic import Field

from models.rows import Row, big, document
from models.workspaces.tables import Section

USUAL_DAYS = 30
LEDGER_DAYS = 90


class Retention(Section):
    section: ClassVar[str] = "retention"

    days: int = Field(
        USUAL_DAYS,
        ge=1,
        le=LEDGER_DAYS,
        description="Days until messages, and all that is derived from them, are deleted for good.",
    )


class Tombstone(Row, table=True):
    """The work that was running when its person was erased. Whatever it still writes is erased too."""

    __tablename__ = "tombstones"

    user_id: int = big()
    subjects: tuple[UUID, ...] = document(tuple[UUID, ...], default=())
