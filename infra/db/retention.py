"""Deletes rows that are past their retention period, in batches that never wait for a writer."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Delete, Select, Table, Update, delete, func, update
from sqlalchemy import select as select_columns
from sqlmodel import select

from infra.db.database import Database, table_of
from infra.db.lifetimes import Lifetime, living, references_to
from models.effects import Effect
from models.jobs import Job
from models.opencode.tables import Card, CardState
from models.privacy import LEDGER_DAYS, USUAL_DAYS, Retention
from models.repositories import QueuedEvent, QueuedEventState
from models.rows import now
from models.telegram import inbox
from models.workspaces.tables import Workspace

_BATCH = 500

_WORKSPACES = table_of(Workspace)
_DAYS = func.coalesce(_WORKSPACES.c.settings[Retention.section]["days"].as_integer(), USUAL_DAYS)


async def expire(db: Database) -> None:
    async with db.transaction() as tx:
        periods = sorted({USUAL_DAYS, *await tx.all(select(_DAYS).distinct())})
    for statement in _expiries(periods):
        touched = _BATCH
        while touched == _BATCH:
            async with db.transaction() as tx:
                touched = (await tx.exec(statement)).rowcount


def _expiries(periods: list[int]) -> Iterator[Delete | Update]:
    effects, news, updates = table_of(Effect), table_of(QueuedEvent), table_of(inbox.Update)
    for days in periods:
        for table in living(Lifetime.CONTENT):
            yield from _deleting(table, days, *_at_rest(table))
        for table in living(Lifetime.HOLDER):
            yield from _deleting(table, days, *unreferenced(table))
        for past in _past(effects, days):
            sealed = _batch(effects, effects.c.sealed_result.is_not(None), past, *_at_rest(effects))
            yield update(effects).where(sealed).values(sealed_result=None, forgotten=True)
        yield from _deleting(news, days, news.c.state == QueuedEventState.PARKED)
    parked = updates.c.state == inbox.UpdateState.PARKED  # of no known workspace, so the shortest applies
    yield delete(updates).where(_batch(updates, parked, _older(updates, min(periods))))
    for table in living(Lifetime.LEDGER):
        yield delete(table).where(_batch(table, _older(table, LEDGER_DAYS), *_at_rest(table)))


def unreferenced(table: Table) -> list[ColumnElement[bool]]:
    """Matches rows that nothing refers to. OFFSET makes PostgreSQL use an index lookup, not a full join."""
    referring = (select_columns(column).where(column == table.c.id) for column in references_to(table))
    return [~rows.offset(0).exists() for rows in referring]


def _batch(table: Table, *where: ColumnElement[bool]) -> ColumnElement[bool]:
    chosen = select_columns(table.c.id).where(*where).limit(_BATCH).correlate(None)
    return table.c.id.in_(chosen.with_for_update(skip_locked=True, of=table))


def _older(table: Table, days: int) -> ColumnElement[bool]:
    return table.c.created_at < now() - timedelta(days=days)


def _deleting(table: Table, days: int, *where: ColumnElement[bool]) -> Iterator[Delete]:
    return (delete(table).where(_batch(table, past, *where)) for past in _past(table, days))


def _past(table: Table, days: int) -> Iterator[ColumnElement[bool]]:
    """Conditions for rows older than `days`. They are separate, since an OR would scan the whole table."""
    keeping_so_long = select_columns(_WORKSPACES.c.id).where(_DAYS.in_([days]))
    yield _older(table, days) & table.c.workspace_id.in_(keeping_so_long)
    if days == USUAL_DAYS and table.c.workspace_id.nullable:
        yield _older(table, days) & table.c.workspace_id.is_(None)


def _at_rest(table: Table) -> Iterator[ColumnElement[bool]]:
    """Matches rows of finished work. Open work needs its rows, whose keys prevent duplicates."""
    if "ended_at" in table.c:
        yield table.c.ended_at.is_not(None)
    if table is table_of(Card):
        yield table.c.state == CardState.CLOSED
    if "subject_id" in table.c:
        for work in _open_work():
            yield ~work.where(work.selected_columns[0] == table.c.subject_id).exists()


def _open_work() -> Iterator[Select[Any]]:
    yield select_columns(table_of(Job).c.subject_id)
    for table in living(Lifetime.CONTENT):
        if "ended_at" in table.c:
            yield select_columns(table.c.id).where(table.c.ended_at.is_(None))
