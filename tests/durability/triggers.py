"""Stops the real product at an exact write, from inside PostgreSQL, so that it needs no crash points."""

import contextlib
import secrets
from enum import Enum

import asyncpg

from tests.install import eventually

PATIENCE = 120
_SUCCEEDS = "NEW.state = 'succeeded' AND OLD.state = 'reserved'"
_AT_COMMIT = "ON effects DEFERRABLE INITIALLY DEFERRED FOR EACH ROW"


class Moment(Enum):
    """A statement whose client dies while it waits is rolled back. A commit is completed."""

    BEFORE_RESERVING = "TRIGGER {} BEFORE INSERT ON effects FOR EACH ROW"
    AFTER_RESERVING = f"CONSTRAINT TRIGGER {{}} AFTER INSERT {_AT_COMMIT}"
    AFTER_ACCEPTING = f"TRIGGER {{}} BEFORE UPDATE ON effects FOR EACH ROW WHEN ({_SUCCEEDS})"
    AFTER_RECORDING = f"CONSTRAINT TRIGGER {{}} AFTER UPDATE {_AT_COMMIT} WHEN ({_SUCCEEDS})"


def subjects_of(seat, *tables):
    """A query for the ids of what was asked for in this chat and topic."""
    here = f"chat_id = {seat.chat_id} AND topic_id = {seat.topic_id}"
    return " UNION ".join(f"SELECT id FROM {table} WHERE {here}" for table in tables or ("runs", "approvals"))


def effects_about(subjects, kind, row="NEW"):
    return f"{row}.kind = '{kind}' AND {row}.subject_id IN ({subjects})"


def effects_of(seat, kind, row="NEW"):
    """A condition for this person's effects of one kind."""
    return effects_about(subjects_of(seat), kind, row)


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
    """Holds the effects that meet a condition.

    Yields a function that waits until each condition, or each of the first few, has caught one.
    """
    gate = secrets.randbits(30)
    body = "".join(
        f"IF {condition} THEN PERFORM pg_advisory_xact_lock_shared({gate}, {number}); END IF;"
        for number, condition in enumerate(conditions)
    )
    async with _trigger(install, moment.value, body), connected(install) as keeper:
        await keeper.execute(
            f"SELECT pg_advisory_lock({gate}, n) FROM generate_series(0, {len(conditions)}) AS n"
        )

        async def held():
            waiting = f"SELECT objid FROM pg_locks WHERE classid = {gate} AND NOT granted"
            return {number for (number,) in await keeper.fetch(waiting)}

        async def caught(first=None):
            async def missing():
                numbers = await held()
                return [each for number, each in enumerate(conditions[:first]) if number not in numbers]

            async def none_missing():
                return not await missing()

            try:
                await eventually(none_missing, PATIENCE)
            except TimeoutError:
                raise TimeoutError(f"no effect met {await missing()}") from None

        yield caught


@contextlib.asynccontextmanager
async def connected(install):
    connection = await asyncpg.connect(install.database_url)
    try:
        yield connection
    finally:
        await connection.close()
