"""A month's charges as CSV, in which no cell can act as a spreadsheet's formula."""

import csv
import io
from collections.abc import AsyncIterator, Iterable
from datetime import date, timedelta
from decimal import Decimal
from uuid import UUID

from sqlmodel import col, select

from activities.access.scopes import Scope
from infra.db.database import Database
from infra.db.paging import first_id_of
from models.providers.spending import Charge

_COLUMNS = (
    *("created_at", "purpose", "model", "state", "amount"),
    *("input_tokens", "cached_tokens", "output_tokens", "subject_id", "member_id", "id"),
)
_BATCH = 500


def export_charges(scope: Scope, month: date) -> AsyncIterator[str]:
    return _batches(scope.desk.db, scope.workspace.id, month)


async def _batches(db: Database, workspace_id: UUID, month: date) -> AsyncIterator[str]:
    """The CSV in chunks. Each has its own transaction, so that a slow download holds no connection."""
    yield "\ufeff" + _lines([_COLUMNS])  # without the mark, Excel guesses another encoding
    after = first_id_of(month - timedelta(days=1))
    in_month = (Charge.month == month, col(Charge.id) < first_id_of(month + timedelta(days=32)))
    query = select(Charge).where(Charge.workspace_id == workspace_id, *in_month).order_by(col(Charge.id))
    while True:
        async with db.transaction() as tx:
            charges = await tx.all(query.where(col(Charge.id) > after).limit(_BATCH))
        if not charges:
            return
        yield _lines([_cell(getattr(charge, name)) for name in _COLUMNS] for charge in charges)
        after = charges[-1].id


def _cell(value: object) -> str:
    text = f"{value:f}" if isinstance(value, Decimal) else "" if value is None else str(value)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text


def _lines(rows: Iterable[Iterable[str]]) -> str:
    written = io.StringIO()
    # Quoted throughout, since some spreadsheets also split at semicolons.
    csv.writer(written, quoting=csv.QUOTE_ALL).writerows(rows)
    return written.getvalue()
