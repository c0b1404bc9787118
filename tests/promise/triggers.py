"""Stops the real product at an exact write, from inside PostgreSQL, so that it needs no crash points."""

import contextlib
import secrets
from enum import Enum

import asyncpg

from tests.install import eventually

_SUCCEEDS = "NEW.state = 'succeeded' AND OLD.state = 'reserved'"
_AT_COMMIT = "ON effects DEFERRABLE INITIALLY DEFERRED FOR EACH ROW"


class Moment(Enum):
    """A statement whose client dies while it waits is rolled back. A commit is completed."""

    BEFORE_RESERVING = "TRIGGER {} BEFORE INSERT ON effects FOR EACH ROW"
    AFTER_RESERVING = f"CONSTRAINT TRIGGER {{}} AFTER INSERT {_AT_COMMIT}"
    AFTER_ACCEPTING = f"TRIGGER {{}} BEFORE UPDATE ON effects FOR EACH ROW WHEN ({_SUCCEEDS})"
    AFTER_RECORDING = f"CONSTRAINT TRIGGER {{}} AFTER UPDATE {_AT_COMMIT} WHEN ({_SUCCEEDS})"


def effects_of(seat, kind, row="NEW", tables=("runs", "approvals")):
    """A condition for this person's effects of one kind. `tables` are those that hold their subjects."""
    subjects = " UNION ".join(f"SELECT id FROM {table} WHERE user_id = {seat.user_id}" for table in tables)
    return f"{row}.kind = '{kind}' AND {row}.subject_id IN ({subjects})"


@contextlib.asynccontextmanager
async def _trigger(install, declaration, body):
    name = f"test_{secrets.token_hex(4)}"
    await install.sql(
        f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} RETURN NEW; END $$"
    )
    await install.sql(f"CREATE {declaration.format(name)} EXECUTE FUNCTION {name}()")
    try:
        yield
    finally:
        await install.sql(f"DROP FUNCTION {name} CASCADE")  # waits for the writes that it held


def failing(install, event, condition, code="P0001"):
    """While the block lasts, each `INSERT ON table` or `UPDATE ON table` that meets the condition fails."""
    body = f"IF {condition} THEN RAISE SQLSTATE '{code}'; END IF;"
    return _trigger(install, f"TRIGGER {{}} BEFORE {event} FOR EACH ROW", body)


@contextlib.asynccontextmanager
async def holding(install, moment, conditions):
    """Holds the effects that meet a condition. Yields a function that waits until each has caught one."""
    gate = secrets.randbits(30)
    body = "".join(
        f"IF {condition} THEN PERFORM pg_advisory_xact_lock_shared({gate}, {number}); END IF;"
        for number, condition in enumerate(conditions)
    )
    async with _trigger(install, moment.value, body), connected(install) as keeper:
        await keeper.execute(
            f"SELECT pg_advisory_lock({gate}, n) FROM generate_series(0, {len(conditions)}) AS n"
        )

        async def all_caught():
            waiting = f"SELECT count(DISTINCT objid) FROM pg_locks WHERE classid = {gate} AND NOT granted"
            return await keeper.fetchval(waiting) == len(conditions)

        yield lambda: eventually(all_caught)


@contextlib.asynccontextmanager
async def connected(install):
    connection = await asyncpg.connect(install.database_url)
    try:
        yield connection
    finally:
        await connection.close()
