"""Budgets, and one charge for each model call. A budget's balance is always the sum of its charges."""

from datetime import date
from decimal import Decimal
from enum import StrEnum
from typing import Any
from uuid import UUID

from pydantic import computed_field
from sqlalchemy import Index, Numeric, UniqueConstraint, false, text
from sqlmodel import Field

from models.frozen import Frozen
from models.providers.prices import Total
from models.providers.tables import PinnedModel, Purpose
from models.resources import Versioned
from models.rows import TenantRow, big, choice, column, document, parent, prose


def money(**options: Any) -> Any:
    return column(Numeric(38, 9), **options)


class Budget(TenantRow, Versioned, table=True):
    """In US dollars. None is unlimited, and zero allows only free models."""

    __tablename__ = "budgets"
    __table_args__ = (UniqueConstraint("workspace_id"),)

    per_run: Decimal | None = money(default=None)
    per_month: Decimal | None = money(default=None)


class Allotment(TenantRow, table=True):
    """Puts one run under its schedule's budgets too. Insert it together with the run."""

    __tablename__ = "allotments"

    subject_id: UUID = Field(unique=True)
    schedule_id: UUID
    per_run: Decimal | None = money(default=None)
    per_month: Decimal | None = money(default=None)  # for all of the schedule's runs


class ChargeState(StrEnum):
    RESERVED = "reserved"  # the call is in flight
    REPORTED = "reported"
    ESTIMATED = "estimated"  # we stopped the stream, or the provider reported no usage
    UNKNOWN = "unknown"  # the reserve is held until someone verifies the charge
    VERIFIED = "verified"


SETTLED = (ChargeState.REPORTED, ChargeState.ESTIMATED, ChargeState.VERIFIED)


class Charge(TenantRow, Versioned, table=True):
    """The cost of one call. It holds no content, and outlives an erasure, so that refunds nothing."""

    __tablename__ = "charges"
    __table_args__ = (
        Index("ix_charges_untallied", "workspace_id", "id", postgresql_where=text("NOT tallied")),
        Index(
            "ix_charges_scheduled", "schedule_id", "month", postgresql_where=text("schedule_id IS NOT NULL")
        ),
        Index("ix_charges_by_state", "workspace_id", "state", "id"),
        Index(None, "created_at"),
        Index("ix_charges_newest", "workspace_id", "id", postgresql_include=["state", "amount"]),
        Index("ix_charges_open", "state", postgresql_where=text("state IN ('reserved', 'unknown')")),
    )

    workspace_id: UUID = parent("workspaces", index=False)
    effect_id: UUID = Field(unique=True)
    subject_id: UUID = Field(index=True)
    schedule_id: UUID | None = None
    member_id: UUID | None = Field(default=None, foreign_key="members.id", ondelete="SET NULL", index=True)
    month: date
    purpose: Purpose = choice(Purpose)
    provider_id: UUID
    model: str = prose()
    terms: PinnedModel = document(PinnedModel)
    pins: bool = True  # the subject's later calls keep these terms
    state: ChargeState = choice(ChargeState, default=ChargeState.RESERVED)
    reserved: Decimal | None = money()
    amount: Decimal | None = money()  # what counts against budgets now; None if the price is unknown
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    tallied: bool = Field(default=False, sa_column_kwargs={"server_default": false()})


class Tally(TenantRow, table=True):
    """The sum of one day's settled charges of one kind."""

    __tablename__ = "tallies"
    __table_args__ = (UniqueConstraint("workspace_id", "month", "day", "model", "purpose", "state"),)

    workspace_id: UUID = parent("workspaces", index=False)
    month: date
    day: date
    model: str
    purpose: Purpose = choice(Purpose)
    state: ChargeState = choice(ChargeState)
    calls: int
    unpriced_calls: int
    amount: Decimal = money()
    input_tokens: int = big()
    cached_tokens: int = big()
    output_tokens: int = big()


class Totals(Frozen):
    calls: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    spent: Total
    estimated: Total  # the part of `spent` that is an estimate
    in_flight: Total
    held: Total  # for calls whose outcome is unknown
    unknown_calls: int
    unpriced_calls: int  # in no sum above

    @computed_field  # type: ignore[prop-decorator]
    @property
    def cached_percent(self) -> int:
        """The share of input that the provider read from its cache."""
        return self.cached_tokens * 100 // (self.input_tokens or 1)
