"""Queries about providers, their models, and the workspaces' selections."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Uuid,
    and_,
    bindparam,
    case,
    delete,
    func,
    select,
    true,
    update,
)
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import aliased
from sqlmodel import col
from sqlmodel import select as select_rows

from infra.db.compiled import Statement
from infra.db.database import Tx
from models.operators.tables import Operator, WorkspaceGrant
from models.providers.prices import Facts
from models.providers.spending import Allotment, Budget, Charge, ChargeState
from models.providers.tables import PinnedModel, Provider, ProviderGrant, ProviderModel, Purpose, Selection
from models.rows import new_id, now
from models.workspaces.tables import Workspace


@dataclass(frozen=True)
class Setup:
    """All that decides a call."""

    pinned: PinnedModel | None
    selection: Selection | None
    provider: Provider | None  # the pinned one, if there is a pin
    model: ProviderModel | None
    budget: Budget | None
    allotment: Allotment | None


async def setup(
    tx: Tx, workspace_id: UUID, purpose: Purpose, subject_id: UUID | None, transcription_model: str
) -> Setup:
    """The provider, model and pin for a call, in one query because every model call needs them."""
    values = {"workspace": workspace_id, "subject": subject_id, "transcription_model": transcription_model}
    found = await tx.run(_setup_query(purpose), **values)
    return Setup(*found[0] if found else [None] * 6)


@cache
def _setup_query(purpose: Purpose) -> Statement:
    workspace, subject = bindparam("workspace", type_=Uuid), bindparam("subject", type_=Uuid)
    pins = select(col(Charge.terms), col(Charge.provider_id)).where(
        col(Charge.subject_id) == subject, col(Charge.purpose) == purpose, col(Charge.pins)
    )
    pin = pins.limit(1).subquery()
    rank = case({each.value: n for n, each in enumerate(purpose.stand_ins)}, value=col(Selection.purpose))
    candidates = select(Selection).where(
        col(Selection.workspace_id) == workspace, col(Selection.purpose).in_(purpose.stand_ins)
    )
    chosen = aliased(Selection, candidates.order_by(rank).limit(1).subquery())
    model: Any = col(chosen.model)
    if purpose is Purpose.TRANSCRIPTION:
        model = case((col(chosen.purpose) == purpose, model), else_=bindparam("transcription_model"))
    return (
        select(pin.c.terms, chosen, Provider, ProviderModel, Budget, Allotment)
        .select_from(Workspace)
        .outerjoin(pin, true())
        .outerjoin(chosen, true())
        .outerjoin(Provider, col(Provider.id) == func.coalesce(pin.c.provider_id, chosen.provider_id))
        .outerjoin(
            ProviderModel,
            and_(col(ProviderModel.provider_id) == Provider.id, col(ProviderModel.model) == model),
        )
        .outerjoin(Budget, col(Budget.workspace_id) == Workspace.id)
        .outerjoin(Allotment, col(Allotment.subject_id) == subject)
        .where(col(Workspace.id) == workspace)
    )


def owned_by(operator: Operator) -> ColumnElement[bool]:
    owns = col(Provider.owner_id) == operator.id
    return owns | col(Provider.owner_id).is_(None) if operator.manages_deployment else owns


def visible_to(operator: Operator) -> ColumnElement[bool]:
    given = select_rows(ProviderGrant.provider_id).where(ProviderGrant.operator_id == operator.id)
    return owned_by(operator) | col(Provider.id).in_(given)


async def drop_orphaned_selections(tx: Tx, provider: Provider) -> list[Selection]:
    """Deletes the provider's selections in workspaces where no operator has it any longer."""
    given = select_rows(ProviderGrant.operator_id).where(ProviderGrant.provider_id == provider.id)
    owner = col(Operator.id) == provider.owner_id if provider.owner_id else col(Operator.manages_deployment)
    served = (
        select_rows(WorkspaceGrant.workspace_id).join(Operator).where(owner | col(Operator.id).in_(given))
    )
    orphaned = delete(Selection).where(
        col(Selection.provider_id) == provider.id,
        col(Selection.workspace_id).not_in(served),
        ~col(Selection.from_settings),
    )
    return list((await tx.exec(orphaned.returning(Selection))).scalars())


async def from_settings(tx: Tx, *, for_fallback: bool = False) -> Provider | None:
    query = select_rows(Provider).where(col(Provider.from_settings), Provider.for_fallback == for_fallback)
    return await tx.first(query)


async def set_fault(tx: Tx, provider_id: UUID, fault: str | None) -> None:
    """Skips a provider that is being edited, so that no call waits to be settled. The next one sets it."""
    changed = select_rows(Provider.id).where(
        Provider.id == provider_id, col(Provider.fault).is_distinct_from(fault)
    )
    free = col(Provider.id).in_(changed.with_for_update(key_share=True, skip_locked=True))
    await tx.exec(update(Provider).where(free).values(fault=fault, fault_at=now() if fault else None))


async def workspaces_using(tx: Tx, provider_id: UUID) -> list[UUID]:
    query = select_rows(Selection.workspace_id).where(Selection.provider_id == provider_id)
    return await tx.all(query.distinct())


async def selection(tx: Tx, workspace_id: UUID, purpose: Purpose) -> Selection | None:
    query = select_rows(Selection).where(Selection.workspace_id == workspace_id, Selection.purpose == purpose)
    return await tx.first(query)


async def is_in_use(tx: Tx, provider_id: UUID) -> bool:
    selected = select_rows(Selection.id).where(Selection.provider_id == provider_id)
    calling = select_rows(Charge.id).where(
        Charge.provider_id == provider_id, Charge.state == ChargeState.RESERVED
    )
    return bool(await tx.first(selected) or await tx.first(calling))


async def remove_with_selections(tx: Tx, provider: Provider) -> None:
    await tx.exec(delete(Selection).where(col(Selection.provider_id) == provider.id))
    await tx.delete(provider)


async def model_of(tx: Tx, provider_id: UUID, model: str) -> ProviderModel | None:
    query = select_rows(ProviderModel).where(
        ProviderModel.provider_id == provider_id, ProviderModel.model == model
    )
    return await tx.first(query)


async def store_stated(tx: Tx, provider_id: UUID, stated: Mapping[str, Facts]) -> None:
    """Replaces what the provider said before, and leaves overrides alone. The caller locks the provider."""
    its = col(ProviderModel.provider_id) == provider_id
    gone = and_(its, col(ProviderModel.model).not_in(stated))
    await tx.exec(delete(ProviderModel).where(gone, col(ProviderModel.version) == 0))
    await tx.exec(update(ProviderModel).where(gone).values(stated=None))
    rows = [
        {"id": new_id(), "created_at": now(), "provider_id": provider_id, "model": model, "stated": facts}
        for model, facts in sorted(stated.items(), reverse=True)  # so that newest first is alphabetical
    ]
    if rows:
        adding = insert(ProviderModel)
        changes = {"stated": adding.excluded.stated}
        await tx.exec(
            adding.on_conflict_do_update(index_elements=["provider_id", "model"], set_=changes), params=rows
        )


async def claim_stale(tx: Tx, *, retry_in: timedelta) -> Provider | None:
    """A provider whose models are due to be listed again, which no other worker will take meanwhile."""
    due = select_rows(Provider).where(col(Provider.discover_at) <= now())
    provider = await tx.first(due.with_for_update(key_share=True, skip_locked=True))
    if provider:
        provider.discover_at = now() + retry_in
    return provider
