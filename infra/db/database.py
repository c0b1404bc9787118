"""Transactions whose follow-up work starts only once they have committed."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from functools import cache
from traceback import walk_tb
from typing import Any, NoReturn, TypeVar, cast
from uuid import UUID

import asyncpg
from sqlalchemy import ColumnElement, QueuePool, Table, UpdateBase, bindparam, exc, func
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine
from sqlalchemy.orm import class_mapper
from sqlmodel import SQLModel, select
from sqlmodel.sql.expression import SelectOfScalar

from infra.background import Background
from infra.db.direct import DirectSession
from infra.db.notifications import CHANNEL, Notifications
from infra.interruptions import wait_at_most
from models.failures import Problem

R = TypeVar("R", bound=SQLModel)
T = TypeVar("T")
FollowUp = Callable[[], Coroutine[Any, Any, object]]

_POOL_SIZE = 20
# A process that freezes inside a transaction must not keep its locks for ever.
_SESSION = {"application_name": "repodesk", "idle_in_transaction_session_timeout": "2min"}
# Connection, idleness, rollback (deadlock), resource and shutdown errors.
_PASSING_STATES = ("08", "25P03", "40", "53", "57")


def is_outage(error: BaseException) -> bool:
    """Whether the database failed for now, as opposed to the work being at fault."""
    if isinstance(error, exc.DBAPIError):
        return error.connection_invalidated or (error.orig is not None and is_outage(error.orig))
    # asyncpg raises this after a FATAL error, before the socket closes.
    if any(isinstance(each, asyncpg.InternalClientError) for each in (error, error.__cause__)):
        return True
    if isinstance(error, OSError):  # also raised for a file, or for another service's socket
        return any(
            frame.f_globals.get("__package__") == "asyncpg" for frame, _ in walk_tb(error.__traceback__)
        )
    passing = str(getattr(error, "sqlstate", "")).startswith(_PASSING_STATES)
    return passing or isinstance(error, exc.TimeoutError | asyncpg.InterfaceError)


def table_of(kind: type[SQLModel]) -> Table:
    """A model's Core table, for fast writes that do not update rows already loaded."""
    return kind.metadata.tables[str(kind.__tablename__)]


def matching(kind: type[SQLModel], *columns: str) -> list[ColumnElement[bool]]:
    """For a constant statement: each column equals the value that is passed under its name."""
    return [getattr(kind, name) == bindparam(name) for name in columns]


@cache
def _insertion(table: type[SQLModel], *, unless_present: bool) -> tuple[UpdateBase, list[str]]:
    columns = class_mapper(table).columns
    generated = [column for column in columns if column.identity or column.computed is not None]
    statement = insert(table_of(table))
    statement = statement.on_conflict_do_nothing() if unless_present else statement
    given = [column.name for column in columns if column not in set(generated)]
    return statement.returning(*generated or class_mapper(table).primary_key), given


@cache
def _locking(table: type[SQLModel]) -> SelectOfScalar[Any]:
    query = select(table).where(class_mapper(table).primary_key[0] == bindparam("id"))
    return query.with_for_update(key_share=True)


class Tx(DirectSession):
    """A row that it loaded or inserted is saved by changing its attributes.

    The statements on every request's path are constants with bound parameters. Passed with their `values`,
    they go straight to the driver.
    """

    def __init__(self, engine: AsyncEngine) -> None:
        super().__init__(engine)
        self.follow_ups: list[FollowUp] = []

    def after_commit(self, follow_up: FollowUp) -> None:
        """Schedules work for after the commit. A crash can lose it, so use it only to speed things up."""
        self.follow_ups.append(follow_up)

    async def first(self, query: SelectOfScalar[T], /, **values: object) -> T | None:
        """The first result, or None. A constant statement must include its own LIMIT."""
        return next(iter(await self.all(query if values else query.limit(1), **values)), None)

    async def all(self, query: SelectOfScalar[T], /, **values: object) -> list[T]:
        return [row for (row,) in await self.run(query, **values)] if values else list(await self.exec(query))

    async def lock(self, table: type[R], row_id: UUID) -> R | None:
        """The row as it is now, held against other writers until the commit."""
        row: R | None = await self.first(_locking(table), id=row_id)
        return row

    async def insert(self, row: R) -> R:
        """Inserts the row, or only flushes it if this transaction already holds it."""
        await (self.flush() if row in self else self._insert(row, unless_present=False))
        return row

    async def insert_new(self, row: R) -> R | None:
        """None if a unique column says that the row is already there."""
        return row if await self._insert(row, unless_present=True) else None

    async def _insert(self, row: SQLModel, *, unless_present: bool) -> bool:
        statement, given = _insertion(type(row), unless_present=unless_present)
        inserted = await self.run(statement, **{name: getattr(row, name) for name in given})
        if inserted:
            names = (column.name for column in statement.exported_columns)
            self._hold(row, dict(zip(names, inserted[0], strict=True)))
        return bool(inserted)

    async def notify(self, topic: UUID | str) -> None:
        """Wakes whoever watches the topic, in any process, once this transaction commits."""
        await self.exec(select(func.pg_notify(CHANNEL, str(topic))))

    @contextlib.asynccontextmanager
    async def attempt(self) -> AsyncIterator[None]:
        """Undoes the block's writes and follow-ups if it raises."""
        before = len(self.follow_ups)
        try:
            async with self.begin_nested():
                yield
        except BaseException:
            del self.follow_ups[before:]
            raise


class Database:
    def __init__(self, url: str) -> None:
        self.url = url.replace("+asyncpg", "", 1)
        self.engine = create_async_engine(
            "postgresql+asyncpg://",
            async_creator=self.connect,
            pool_size=_POOL_SIZE,
            max_overflow=0,  # an overflow connection is closed after use, with its prepared statements
            pool_use_lifo=True,
            hide_parameters=True,
        )
        self.notifications = Notifications(self.connect)
        self._follow_ups = Background()

    @property
    def is_busy(self) -> bool:
        """Whether work that may be dropped should be."""
        return cast(QueuePool, self.engine.pool).checkedout() >= _POOL_SIZE // 4

    async def connect(self) -> asyncpg.Connection:
        """A connection outside the pool. asyncpg reads the URL itself, so `sslmode` and the like work."""
        return await asyncpg.connect(self.url, timeout=10, statement_cache_size=256, server_settings=_SESSION)

    @contextlib.asynccontextmanager
    async def transaction(self) -> AsyncIterator[Tx]:
        tx = Tx(self.engine)
        try:
            yield tx
            await tx.commit()  # which also returns the connection
        except BaseException:
            await asyncio.shield(tx.close())
            raise
        tx.expunge_all()
        for follow_up in tx.follow_ups:
            self._follow_ups.spawn(follow_up())

    async def keep_checking(
        self, topic: UUID, check: Callable[[Tx], Awaitable[object]], *, every: float
    ) -> NoReturn:
        """Runs the check whenever the topic is notified, and at least this often, until it raises."""
        with self.notifications.watch(topic) as changed:
            while True:
                try:
                    async with self.transaction() as tx:
                        await check(tx)
                except Exception as error:
                    if not is_outage(error):
                        raise
                await wait_at_most(changed, every)
                changed.clear()

    async def aclose(self) -> None:
        await self._follow_ups.close()
        await self.engine.dispose()


@contextlib.asynccontextmanager
async def open_database(url: str) -> AsyncIterator[Database]:
    async with contextlib.aclosing(Database(url)) as db:
        try:
            await (await db.connect()).close()
        except (OSError, ValueError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            raise Problem(f"DATABASE_URL does not lead to a database: {_why_not(error)}.") from None
        yield db


def _why_not(error: Exception) -> str:
    if isinstance(error, asyncpg.PostgresError):
        return str(error)
    return "no server answers there" if isinstance(error, OSError) else "the address is malformed"
