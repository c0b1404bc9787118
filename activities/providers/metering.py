"""The budget check: a paid call is reserved against every budget with its effect, then settled."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from typing import Generic, NoReturn, TypeVar
from uuid import UUID
from weakref import WeakValueDictionary

from activities.access.check import check_access
from activities.desk import Desk
from activities.providers.budgets import Limits
from activities.providers.selection import SelectedModel, selected
from infra.db import spending
from infra.db.database import Tx
from infra.interruptions import unless
from models.access import Actor
from models.effects import Effect, EffectKind, Intent, Outcome, Rejected, Succeeded, Unknown
from models.failures import Refused
from models.providers.budgets import Allowance, BudgetCause, InputSize, fit_to_budget, month_of
from models.providers.completions import Billed, Endpoint, ModelCause, Progress
from models.providers.prices import Facts
from models.providers.spending import Charge, ChargeState
from models.providers.tables import PinnedModel, Purpose
from models.rows import now

T = TypeVar("T")
B = TypeVar("B", bound=Billed)
_PATIENCE_SECONDS = 8
_LONGEST_CALL_SECONDS = 1800
_LOOK_AGAIN_SECONDS = 0.25
_MONTHLY = (BudgetCause.MONTH, BudgetCause.SCHEDULE)


def cut_after(seconds: float) -> Callable[[], Awaitable[NoReturn]]:
    """An `interruption` for a model call."""

    async def interruption() -> NoReturn:
        await asyncio.sleep(seconds)
        raise Refused(ModelCause.TIMEOUT)

    return interruption


@dataclass(frozen=True, kw_only=True)
class MeteredCall:
    key: str
    actor: Actor
    subject_id: UUID  # the run or task: its calls share one pin for each purpose, and one per-run budget
    purpose: Purpose = Purpose.CHAT
    max_output_tokens: int | None = None
    # Raises `Refused` in the reservation's transaction if the call is no longer wanted.
    admit: Callable[[Tx], Awaitable[object]] | None = None
    # Waits, and raises `Refused` when the stream should be cut.
    interruption: Callable[[], Awaitable[object]] = field(default=cut_after(_LONGEST_CALL_SECONDS))

    async def unless_interrupted(self, work: Awaitable[T]) -> T:
        return await unless(self.interruption(), work)


@dataclass(frozen=True)
class Reservation:
    """What a reserved call must keep to."""

    endpoint: Endpoint
    terms: PinnedModel
    max_output_tokens: int
    progress: Progress = field(default_factory=Progress)


async def metered(
    desk: Desk,
    request: MeteredCall,
    size: InputSize,
    result: type[B],
    call: Callable[[Reservation], Awaitable[B]],
) -> Outcome[B]:
    """Waits while calls in flight hold the money that this one needs, for as long as a run may last."""
    kind = EffectKind.TRANSCRIPTION if request.purpose is Purpose.TRANSCRIPTION else EffectKind.MODEL_CALL
    intent = Intent(request.key, kind, result, request.actor.workspace_id, request.subject_id)
    meter = _Meter(desk, request, size, call)
    perform = partial(desk.ledger.perform, intent, meter.call, admit=meter.reserve, record=meter.settle)
    give_up_at = asyncio.get_running_loop().time() + desk.settings.run_timeout_seconds
    while (outcome := await perform(patience=_PATIENCE_SECONDS)) == Rejected(BudgetCause.BUSY):
        try:
            async with asyncio.timeout_at(give_up_at):
                await request.unless_interrupted(meter.wait_for_room())
        except TimeoutError:
            break
        except Refused as refusal:
            outcome = Rejected(refusal.cause)
            break
    if isinstance(outcome, Rejected) and outcome.cause in _MONTHLY and meter.limits:
        async with desk.db.transaction() as tx:
            await meter.limits.warn(desk, tx, refused=outcome.cause)
    return outcome


def _waiting_lines(_: Desk) -> WeakValueDictionary[UUID, asyncio.Lock]:
    return WeakValueDictionary()


class _Meter(Generic[B]):
    def __init__(
        self, desk: Desk, request: MeteredCall, size: InputSize, call: Callable[[Reservation], Awaitable[B]]
    ) -> None:
        self._desk, self._request, self._size, self._call = desk, request, size, call
        self.limits: Limits | None = None
        self._permit: Reservation | None = None
        self._was_stopped = False

    async def reserve(self, tx: Tx, effect: Effect) -> None:
        request, workspace_id = self._request, self._request.actor.workspace_id
        await check_access(tx, request.actor)
        if request.admit:
            await request.admit(tx)
        chosen, limits, allowance = await self._weigh(tx)
        if not isinstance(allowance, Allowance):
            raise Refused(allowance)
        charge = Charge(
            workspace_id=workspace_id,
            effect_id=effect.id,
            subject_id=request.subject_id,
            schedule_id=chosen.allotment.schedule_id if chosen.allotment else None,
            month=limits.month,
            purpose=request.purpose,
            provider_id=chosen.terms.provider_id,
            model=chosen.terms.model,
            terms=chosen.terms,
            reserved=allowance.reserve,
            amount=allowance.reserve,
        )
        await spending.reserve(tx, charge, request.actor.user_id)
        self._permit = Reservation(chosen.endpoint, chosen.terms, allowance.output_tokens)

    async def wait_for_room(self) -> None:
        """Only the first in line looks, so that a crowd of waiting calls does not slow those it waits for."""
        lines = self._desk.shared(_waiting_lines)
        async with lines.setdefault(self._request.actor.workspace_id, asyncio.Lock()):
            while True:
                async with self._desk.db.transaction() as tx:
                    _, _, allowance = await self._weigh(tx)
                if allowance is not BudgetCause.BUSY:
                    return
                await asyncio.sleep(_LOOK_AGAIN_SECONDS)

    async def call(self) -> B:
        return await self._request.unless_interrupted(self._stoppable())

    async def settle(self, tx: Tx, effect: Effect, outcome: Outcome[B]) -> None:
        if self._permit and isinstance(outcome, Succeeded):
            await self._bill(tx, effect, self._permit, outcome.value)
        elif self._permit and self._was_stopped:
            await self._bill(tx, effect, self._permit, Billed(usage=None))
        elif isinstance(outcome, Unknown):
            await spending.hold(tx, effect.id)
        else:
            await spending.release(tx, effect.id)
        if self.limits:
            await self.limits.warn(self._desk, tx)

    async def _weigh(self, tx: Tx) -> tuple[SelectedModel, Limits, Allowance | str]:
        request, workspace_id = self._request, self._request.actor.workspace_id
        chosen = await selected(self._desk, tx, workspace_id, request.purpose, request.subject_id)
        self.limits = limits = Limits(workspace_id, month_of(now()), chosen.budget, chosen.allotment)
        purses = await limits.purses(tx, request.subject_id)
        return (
            chosen,
            limits,
            fit_to_budget(self._size, self._facts(chosen.terms), purses, request.max_output_tokens),
        )

    async def _stoppable(self) -> B:
        assert self._permit, "the ledger calls only what it has reserved"
        try:
            return await self._call(self._permit)
        except asyncio.CancelledError:
            self._was_stopped = True
            raise

    async def _bill(self, tx: Tx, effect: Effect, permit: Reservation, billed: Billed) -> None:
        prices = self._facts(permit.terms).prices
        usage = billed.usage or self._size.estimate(permit.progress.output_bytes)
        amount: Decimal | None = (
            prices.cost(usage, billed.seconds or self._size.audio_seconds) if prices else None
        )
        state = ChargeState.REPORTED if billed.usage or billed.seconds else ChargeState.ESTIMATED
        await spending.settle(tx, effect.id, state, amount, usage)

    def _facts(self, terms: PinnedModel) -> Facts:
        if self._request.purpose is Purpose.TRANSCRIPTION:  # providers split long audio themselves
            return Facts(prices=terms.facts.prices and terms.facts.prices.for_audio)
        return terms.facts
