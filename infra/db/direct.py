"""A session that can send a constant statement straight to the driver, within its own transaction."""

from collections.abc import Sequence
from typing import Any, cast

import asyncpg
from sqlalchemy import exc
from sqlalchemy.ext.asyncio import AsyncEngine
from sqlalchemy.orm import Mapper, Session, SessionTransaction, make_transient_to_detached
from sqlalchemy.orm.attributes import set_committed_value
from sqlmodel.ext.asyncio.session import AsyncSession

from infra.db.compiled import Statement, compiled


class DirectSession(AsyncSession):
    def __init__(self, engine: AsyncEngine) -> None:
        super().__init__(engine, expire_on_commit=False)
        self._dialect = engine.dialect
        self._drivers: dict[SessionTransaction | None, asyncpg.Connection] = {}

    async def run(self, constant: Statement, /, **values: object) -> list[tuple[Any, ...]]:
        """What it selects or returns. Rows that this transaction already holds are brought up to date."""
        if self.identity_map.check_modified() or self.new or self.deleted:
            await self.flush()
        statement = compiled(constant, tuple(values), self._dialect)
        records = await self._fetch(statement.sql, statement.arguments(values))
        return [statement.result(record, self._load) for record in records]

    async def _fetch(self, sql: str, arguments: tuple[object, ...]) -> Sequence[Any]:
        if (driver := self._drivers.get(self._innermost)) and driver.is_in_transaction():
            try:
                return cast(Sequence[Any], await driver.fetch(sql, *arguments))
            except asyncpg.IntegrityConstraintViolationError as error:
                raise exc.IntegrityError(None, None, error) from error
            except asyncpg.PostgresError as error:
                raise exc.DBAPIError(None, None, error) from error
        # SQLAlchemy begins a transaction or a savepoint only with a statement of its own.
        return await self.run_sync(self._begin_with, sql, arguments)

    def _begin_with(self, session: Session, sql: str, arguments: tuple[object, ...]) -> Sequence[Any]:
        connection = session.connection()
        result = connection.exec_driver_sql(sql, arguments)
        self._drivers[self._innermost] = connection.connection.driver_connection
        return result.all() if result.returns_rows else []

    @property
    def _innermost(self) -> SessionTransaction | None:
        return self.sync_session.get_nested_transaction() or self.sync_session.get_transaction()

    def _load(self, table: Mapper[Any], values: dict[str, Any]) -> object:
        key = table.identity_key_from_primary_key(tuple(values[column.name] for column in table.primary_key))
        if (row := self.identity_map.get(key)) is None:
            return self._hold(table.class_manager.new_instance(), values)
        for name, value in values.items():
            set_committed_value(row, name, value)
        return row

    def _hold(self, row: object, stored: dict[str, Any]) -> object:
        vars(row).update(stored)
        make_transient_to_detached(row)
        self.add(row)
        return row
