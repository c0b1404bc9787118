"""Finds sealed values in every table by the id of their key, so that no feature has to declare its own."""

import contextlib
from collections.abc import AsyncIterator, Callable
from datetime import datetime
from typing import Any

from sqlalchemy import Column, ColumnElement, LargeBinary, column, delete, func, table, update
from sqlalchemy import select as select_columns
from sqlmodel import col, select

from infra.crypto import KEY_ID_BYTES
from infra.db.database import Database, Tx
from infra.db.schema import schema
from models.failures import Problem
from models.keys import KeyInUse

_BATCH = 100
_ACTIVITY = table("pg_stat_activity", column("xact_start"), column("datname"), column("application_name"))


def binary_columns() -> list[Column[Any]]:
    tables = [each for each in schema().tables.values() if each.name != KeyInUse.__tablename__]
    return [c for each in tables for c in each.columns if isinstance(c.type, LargeBinary)]


async def lock_in_use(tx: Tx) -> list[bytes]:
    await tx.exec(select(func.pg_advisory_xact_lock(func.hashtext("repodesk keys"))))
    return await tx.all(select(KeyInUse.key_id))


async def retire(tx: Tx, key_id: bytes) -> None:
    await tx.exec(delete(KeyInUse).where(col(KeyInUse.key_id) == key_id))


@contextlib.asynccontextmanager
async def sole_rotation(db: Database) -> AsyncIterator[None]:
    connection = await db.connect()
    try:
        if not await connection.fetchval("SELECT pg_try_advisory_lock(hashtext('repodesk rotation'))"):
            raise Problem("Another `repodesk key` command is running. Wait for it to finish.")
        yield
    finally:
        await connection.close()


async def clock(tx: Tx) -> datetime:
    moment: datetime = (await tx.exec(select(func.now()))).one()
    return moment


async def has_transactions_from_before(tx: Tx, moment: datetime) -> bool:
    ours = (_ACTIVITY.c.datname == func.current_database()) & (_ACTIVITY.c.application_name == "repodesk")
    return (
        await tx.first(select(_ACTIVITY.c.xact_start).where(ours, _ACTIVITY.c.xact_start < moment))
        is not None
    )


async def reseal_some(tx: Tx, where: Column[Any], key_id: bytes, reseal: Callable[[bytes], bytes]) -> int:
    """Re-encrypts one batch. It is locked, so that a value replaced meanwhile is not written back."""
    connection, identity = await tx.connection(), where.table.primary_key.columns
    batch = select_columns(where, *identity).where(_under(where, key_id)).limit(_BATCH)
    rows = (await connection.execute(batch.with_for_update(key_share=True))).all()
    for sealed, *row_id in rows:
        same_row = [part == value for part, value in zip(identity, row_id, strict=True)]
        await connection.execute(update(where.table).where(*same_row).values({where: reseal(sealed)}))
    return len(rows)


async def erase(tx: Tx, where: Column[Any], key_id: bytes) -> int:
    """Erases the column's values under this key. If the column is required, the row is deleted."""
    erasing = update(where.table).values({where: None}) if where.nullable else delete(where.table)
    return (await (await tx.connection()).execute(erasing.where(_under(where, key_id)))).rowcount


def _under(where: Column[Any], key_id: bytes) -> ColumnElement[bool]:
    return func.substr(where, 1, KEY_ID_BYTES, type_=LargeBinary) == key_id
