"""The effect ledger: commit a reservation, call, record. Under one key, a call happens at most once."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from typing import TypeVar
from uuid import UUID

from infra.crypto import Vault
from infra.db import effects
from infra.db.database import Database, Tx, is_outage
from infra.logs import log
from models.effects import (
    Effect,
    EffectCause,
    EffectState,
    Intent,
    Outcome,
    Rejected,
    Released,
    Succeeded,
    Unknown,
)
from models.failures import NotSent, Refused, Uncertain
from models.frozen import Frozen
from models.rows import now

T = TypeVar("T", bound=Frozen)
Admit = Callable[[Tx, Effect], Awaitable[object]]
Record = Callable[[Tx, Effect, Outcome[T]], Awaitable[object]]

RENEW_SECONDS = 2
_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.25, 2
_RECORD_ATTEMPTS = 60
_STATES = {
    Succeeded: EffectState.SUCCEEDED,
    Released: EffectState.RELEASED,
    Rejected: EffectState.REJECTED,
    Unknown: EffectState.UNKNOWN,
}


class Ledger:
    def __init__(self, db: Database, vault: Vault) -> None:
        self._db = db
        self._vault = vault
        self._held: set[UUID] = set()

    async def perform(
        self,
        intent: Intent[T],
        call: Callable[[], Awaitable[T]],
        *,
        admit: Admit,
        record: Record[T] | None = None,
        find: Callable[[], Awaitable[T | None]] | None = None,
        patience: float = 0,
    ) -> Outcome[T]:
        """Makes the call, or tells what became of the one made earlier under this key.

        `admit` checks authority in the reservation's transaction, and raises `Refused` or `NotSent` to
        reserve nothing. `record` runs in the transaction that stores each outcome. `find` reads the outside
        service to settle an unknown outcome. A released call is tried again for up to `patience` seconds.
        """
        give_up_at, pause = time.monotonic() + patience, 0.25
        while isinstance(outcome := await self._attempt(intent, call, admit, record), Released):
            pause = pause * 2 if outcome.retry_after is None else outcome.retry_after
            if time.monotonic() + pause >= give_up_at:
                return outcome
            await asyncio.sleep(pause := max(pause, 0.05))
        if isinstance(outcome, Unknown) and find and (found := await _look(find)):
            return await self._settle(intent, None, Succeeded(found), record)
        return outcome

    async def recall(self, tx: Tx, result: type[T], keys: Sequence[str]) -> list[T]:
        """The stored results of those of these effects that succeeded, in the keys' order."""
        found = {effect.key: effect for effect in await effects.by_keys(tx, keys)} if keys else {}
        outcomes = [self._stored(found[key], result) for key in keys if key in found]
        return [outcome.value for outcome in outcomes if isinstance(outcome, Succeeded)]

    async def forget(self, tx: Tx, subject_id: UUID) -> None:
        """Deletes the content of the subject's confidential results, also of those that arrive later."""
        await effects.forget(tx, subject_id)

    async def renew_leases(self) -> None:
        if self._held:
            async with self._db.transaction() as tx:
                await effects.renew(tx, list(self._held))

    async def mark_abandoned(self) -> None:
        """Marks as unknown the expired reservations that no activity's retry has come back to."""
        async with self._db.transaction() as tx:
            await effects.mark_abandoned(tx, grace=timedelta(minutes=5))

    async def _attempt(
        self, intent: Intent[T], call: Callable[[], Awaitable[T]], admit: Admit, record: Record[T] | None
    ) -> Outcome[T]:
        reserved = await self._reserve(intent, admit, record)
        if not isinstance(reserved, Effect):
            return reserved
        self._held.add(reserved.id)
        outcome: Outcome[T] = Unknown(EffectCause.INTERRUPTED)
        try:
            outcome = await _classify(call)
        finally:  # also when cancelled, so that the next attempt need not wait for the lease
            settling = asyncio.ensure_future(self._settle(intent, reserved, outcome, record))
            settling.add_done_callback(lambda _: self._held.discard(reserved.id))
            outcome = await asyncio.shield(settling)
        return outcome

    async def _reserve(
        self, intent: Intent[T], admit: Admit, record: Record[T] | None
    ) -> Effect | Outcome[T]:
        """Reserves the key. If another attempt holds it, waits for that attempt and returns its outcome."""
        pause = _FIRST_POLL_SECONDS
        while True:
            try:
                async with self._db.transaction() as tx:
                    if effect := await effects.reserve(tx, intent):
                        await admit(tx, effect)
                        return effect
                    effect, leased = await effects.lock_with_lease(tx, intent.key)
                    if effect.state is EffectState.RESERVED and not leased:
                        lost = Unknown(EffectCause.INTERRUPTED)
                        await _tell(record, tx, self._ended(effect, lost), lost)
                    if effect.state not in {EffectState.RESERVED, EffectState.RELEASED}:
                        return self._stored(effect, intent.result)
            except Refused as refusal:
                return Rejected(refusal.cause)
            except NotSent as delay:
                return Released(delay.cause, delay.retry_after)
            await asyncio.sleep(pause)
            pause = min(pause * 1.2, _LONGEST_POLL_SECONDS)

    async def _settle(
        self, intent: Intent[T], own: Effect | None, outcome: Outcome[T], record: Record[T] | None
    ) -> Outcome[T]:
        """Records the outcome, retrying through a PostgreSQL restart because this is its only copy."""
        for _ in range(_RECORD_ATTEMPTS):
            try:
                return await self._settle_once(intent, own, outcome, record)
            except Refused as erased:
                return Rejected(erased.cause)
            except Exception as error:
                if not is_outage(error):
                    raise
                await asyncio.sleep(1)
        return await self._settle_once(intent, own, outcome, record)

    async def _settle_once(
        self, intent: Intent[T], own: Effect | None, outcome: Outcome[T], record: Record[T] | None
    ) -> Outcome[T]:
        async with self._db.transaction() as tx:
            if own and await effects.settle_undisturbed(tx, self._ended(own, outcome)):
                await _tell(record, tx, own, outcome)
                return outcome
            effect, _ = await effects.lock_with_lease(tx, intent.key)
            if own and own.attempt != effect.attempt:
                return Released(EffectCause.INTERRUPTED, retry_after=0)
            if effect.state is EffectState.UNKNOWN and isinstance(outcome, Released):
                outcome = Rejected(outcome.cause)  # someone has been told that it will not be repeated
            late_news = effect.state is EffectState.UNKNOWN and not isinstance(outcome, Unknown)
            if effect.state is not EffectState.RESERVED and not late_news:
                return self._stored(effect, intent.result)
            await _tell(record, tx, self._ended(effect, outcome), outcome)
        return outcome

    def _ended(self, effect: Effect, outcome: Outcome[T]) -> Effect:
        if not (
            effect.state is EffectState.UNKNOWN and effect.settled_at
        ):  # a late result keeps the duration
            effect.settled_at = now()
        effect.state = _STATES[type(outcome)]
        effect.cause = None if isinstance(outcome, Succeeded) else outcome.cause
        if isinstance(outcome, Succeeded):
            if not effect.kind.is_confidential:
                effect.result = outcome.value.model_dump_json()
            elif not effect.forgotten:
                effect.sealed_result = self._vault.seal(outcome.value.model_dump_json(), effect.key)
        return effect

    def _stored(self, effect: Effect, result: type[T]) -> Outcome[T]:
        stored = self._vault.open(effect.sealed_result, effect.key) if effect.sealed_result else effect.result
        if stored:
            return Succeeded(result.model_validate_json(stored))
        cause = effect.cause or EffectCause.FORGOTTEN
        if effect.state is EffectState.RELEASED:
            return Released(cause)
        if effect.state is EffectState.SUCCEEDED and cause == EffectCause.RESOLVED:
            return Unknown(cause)  # it happened, so nothing may stand in for it, but its result is lost
        return Unknown(cause) if effect.state is EffectState.UNKNOWN else Rejected(cause)


async def _tell(record: Record[T] | None, tx: Tx, effect: Effect, outcome: Outcome[T]) -> None:
    if isinstance(outcome, Unknown):
        log.warning("effect_unknown", kind=effect.kind, effect_id=str(effect.id), cause=outcome.cause)
    if record:
        await record(tx, effect, outcome)


async def _classify(call: Callable[[], Awaitable[T]]) -> Outcome[T]:
    try:
        return Succeeded(await call())
    except NotSent as failure:
        return Released(failure.cause, failure.retry_after)
    except Refused as failure:
        return Rejected(failure.cause)
    except Uncertain as failure:
        return Unknown(failure.cause)
    except Exception as error:
        log.error("effect_raised", error=error)
        return Unknown(EffectCause.UNEXPECTED)


async def _look(find: Callable[[], Awaitable[T | None]]) -> T | None:
    try:
        return await find()
    except (NotSent, Refused, Uncertain):
        return None
