"""Runs an operator's command. Whoever can run one holds the database, so none asks for a password."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from pydantic import ValidationError

from activities.operators.bootstrap import first_operator
from cli.storage import borrow_database, require_database
from cli.terminal import run
from infra.db import operators
from infra.db.database import Tx
from infra.settings import StorageSettings
from models.failures import Problem
from models.operators.tables import Operator
from models.resources import Input

T = TypeVar("T")
Typed = TypeVar("Typed", bound=Input)


def transact(work: Callable[[Tx], Awaitable[T]], *, may_install: bool = False) -> T:
    """Returns only after the commit, so that whatever is then printed works."""
    settings = StorageSettings.load()
    if not may_install:
        require_database(settings)

    async def within() -> T:
        async with borrow_database(settings) as db, db.transaction() as tx:
            await first_operator(tx)
            return await work(tx)

    return run(within())


async def lock_account(tx: Tx, name: str | None) -> Operator:
    """Locks the named operator's account, or without a name, the first operator's."""
    found = await (operators.first(tx) if name is None else operators.named(tx, name))
    operator = await tx.lock(Operator, found.id) if found else None
    if operator is None:
        raise Problem("No operator has that name. `repodesk operator list` shows them.")
    return operator


def checked(kind: type[Typed], rule: str, **values: object) -> Typed:
    try:
        return kind.model_validate(values)
    except ValidationError:
        raise Problem(rule) from None
