"""Pages by id, which sorts by age, so that the last page is as quick as the first."""

from datetime import UTC, date, datetime, time
from typing import TypeVar
from uuid import UUID

from sqlmodel import col
from sqlmodel.sql.expression import SelectOfScalar

from infra.db.database import Tx
from models.resources import Page, Paging
from models.rows import Row

R = TypeVar("R", bound=Row)


def first_id_at(moment: datetime) -> UUID:
    """The lowest id of this moment. Ids begin with their time, so a period is a range of ids."""
    return UUID(int=int(moment.timestamp() * 1000) << 80)


def first_id_of(day: date) -> UUID:
    return first_id_at(datetime.combine(day, time(), UTC))


async def page(tx: Tx, query: SelectOfScalar[R], paging: Paging) -> Page[R]:
    key = col(query.column_descriptions[0]["entity"].id)
    if paging.cursor:
        query = query.where(key < paging.cursor)
    rows = await tx.all(query.order_by(key.desc()).limit(paging.limit + 1))
    items = rows[: paging.limit]
    return Page(items=items, next_cursor=items[-1].id if len(rows) > len(items) else None)
