"""A constant statement as SQLAlchemy writes it, with the conversions of its values, worked out once.

A session repeats that work for every call, at ten times the cost of the call itself.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, Dialect, Select, TextClause, UpdateBase, inspect
from sqlalchemy.orm import Mapper

Statement = Select[*tuple[Any, ...]] | UpdateBase | TextClause
Convert = Callable[[Any], Any] | None
Load = Callable[[Mapper[Any], dict[str, Any]], object]

_NUMERIC = 1700  # PostgreSQL's id for that type. Only SQLAlchemy's numbers ask what they are made from


@dataclass(frozen=True)
class Compiled:
    sql: str
    parameters: Sequence[tuple[str, Convert]]
    constants: Mapping[str, object]
    columns: Sequence[Convert]
    items: Sequence[Mapper[Any] | None]  # what a result holds: a table's row, or one value

    def arguments(self, values: Mapping[str, object]) -> tuple[object, ...]:
        every = {**self.constants, **values}
        return tuple(convert(every[name]) if convert else every[name] for name, convert in self.parameters)

    def result(self, record: Iterable[object], load: Load) -> tuple[Any, ...]:
        if not self.columns:  # plain SQL declares no types
            return tuple(record)
        cells = (
            convert(cell) if convert else cell for convert, cell in zip(self.columns, record, strict=True)
        )
        return tuple(_row(table, cells, load) if table else next(cells) for table in self.items)


@lru_cache(maxsize=512)
def compiled(statement: Statement, names: tuple[str, ...], dialect: Dialect) -> Compiled:
    """Compiles a statement once, for calls that pass values under these names."""
    statement, columns, items = _spelled_out(statement)
    written = statement.compile(dialect=dialect, column_keys=list(names))
    assert not (written.insert_prefetch or written.update_prefetch), "pass a value for each defaulted column"
    expanded = written.construct_expanded_state(dict.fromkeys(names))
    converters = {
        name: bound.type.dialect_impl(dialect).bind_processor(dialect)
        for name, bound in written.binds.items()
    } | dict(expanded.processors)
    return Compiled(
        sql=expanded.statement,
        parameters=[(name, converters.get(name)) for name in expanded.positiontup or ()],
        constants=expanded.parameters,
        columns=[column.type.dialect_impl(dialect).result_processor(dialect, _NUMERIC) for column in columns],
        items=items,
    )


def _spelled_out(
    statement: Statement,
) -> tuple[Statement, list[ColumnElement[Any]], list[Mapper[Any] | None]]:
    """Names each column of each selected table, so that their order is known."""
    if not isinstance(statement, Select):
        returned = list(statement.exported_columns) if isinstance(statement, UpdateBase) else []
        return statement, returned, [None] * len(returned)
    columns: list[Any] = []
    items: list[Mapper[Any] | None] = []
    for described in statement.column_descriptions:
        item = described["expr"]
        table = inspect(item).mapper if item is described.get("entity") else None
        columns += [getattr(item, name) for name in table.columns.keys()] if table else [item]  # noqa: SIM118
        items.append(table)
    labelled = [column.label(f"c{number}") for number, column in enumerate(columns)]
    return statement.with_only_columns(*labelled), labelled, items


def _row(table: Mapper[Any], cells: Iterator[object], load: Load) -> object:
    values = dict(zip(table.columns.keys(), islice(cells, len(table.columns)), strict=True))
    return None if values[table.primary_key[0].name] is None else load(table, values)  # an outer join's gap
