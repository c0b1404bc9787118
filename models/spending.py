"""Budgets, and one charge for each call to a model. A budget's standing is always the sum of its charges."""

from datetime import date
from decimal import Decimal
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import Index, Numeric, UniqueConstraint, text
from sqlmodel import Field

from models.frozen import Frozen
from models.prices import Total
from models.providers import Purpose, Terms
from models.resources import Versioned
from models.rows import TenantRow, choice, column, document, parent, prose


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


class Charge(TenantRow, Versioned, table=True):
    """Holds no content, and outlives its run, effect and member, so that erasing them refunds nothing."""

    __tablename__ = "charges"
    __table_args__ = (
        Index(
            "ix_charges_month", "workspace_id", "month", postgresql_include=["state", "amount", "schedule_id"]
        ),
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
    terms: Terms = document(Terms)
    pins: bool = True  # the subject's later calls keep these terms
    state: ChargeState = choice(ChargeState, default=ChargeState.RESERVED)
    reserved: Decimal | None = money()
    amount: Decimal | None = money()  # what counts against budgets now; None if the price is unknown
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0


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
