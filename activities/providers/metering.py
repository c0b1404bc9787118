"""The budget check: a paid call is reserved against every budget with its effect, then settled."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from typing import Generic, NoReturn, TypeVar
from uuid import UUID
from weakref import WeakValueDictionary

from activities.access.check import check_access
from activities.conditions.reports import clear, may_be_open
from activities.desk import Desk
from activities.providers.availability import note_availability
from activities.providers.budgets import Limits
from activities.providers.directory import note_fault
from activities.providers.retries import BRIEF_PATIENCE_SECONDS, retry_with_fallback
from activities.providers.selection import SelectedModel, selected
from infra.db import spending
from infra.db.database import Tx
from infra.interruptions import unless
from models.access import Actor
from models.conditions import ConditionKind
from models.effects import Effect, EffectKind, Intent, Outcome, Rejected, Released, Succeeded, Unknown
from models.failures import NotSent, Refused
from models.providers.budgets import (
    LEAST_OUTPUT_TOKENS,
    Allowance,
    BudgetBalance,
    BudgetCause,
    InputSize,
    fit_to_budget,
    month_of,
    nearly_spent,
    usual_output,
)
from models.providers.completions import BUSY_CAUSES, Billed, Endpoint, ModelCause, Progress
from models.providers.prices import Facts
from models.providers.spending import Charge, ChargeState
from models.providers.tables import PinnedModel, Purpose
from models.rows import now

T = TypeVar("T")
B = TypeVar("B", bound=Billed)
_LONGEST_CALL_SECONDS = 1800
_LOOK_AGAIN_SECONDS = 0.25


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
    patience: float = BRIEF_PATIENCE_SECONDS  # for a busy provider
    on_busy: Callable[[], Awaitable[object]] | None = None  # before each wait for one
    least_window: int = 0  # a model with a smaller context window refuses the call as too long

    async def unless_interrupted(self, work: Awaitable[T]) -> T:
        return await unless(self.interruption(), work)


@dataclass(frozen=True)
class Reservation:
    """What a reserved call must keep to."""

    endpoint: Endpoint
    terms: PinnedModel
    max_output_tokens: int
    progress: Progress = field(default_factory=Progress)
    is_fallback: bool = False
    last_within: BudgetCause | None = None  # a budget that may cover no call after this one


async def metered(
    desk: Desk,
    request: MeteredCall,
    size: InputSize,
    result: type[B],
    call: Callable[[Reservation], Awaitable[B]],
) -> Outcome[B]:
    """Makes the call with the purpose's model, or with its fallback, and waits while both are busy."""
    kind = EffectKind.TRANSCRIPTION if request.purpose is Purpose.TRANSCRIPTION else EffectKind.MODEL_CALL
    intent = Intent(request.key, kind, result, request.actor.workspace_id, request.subject_id)

    async def attempt(purpose: Purpose) -> Outcome[B]:
        return await _Meter(desk, replace(request, purpose=purpose), size, call).perform(intent)

    async def wait(seconds: float, cause: str) -> None:
        if request.on_busy and cause in BUSY_CAUSES:
            await request.on_busy()
        await request.unless_interrupted(asyncio.sleep(seconds))

    try:
        return await retry_with_fallback(request.purpose, request.patience, attempt, wait)
    except Refused as interruption:
        return Rejected(interruption.cause)


def _waiting_lines(_: Desk) -> WeakValueDictionary[UUID, asyncio.Lock]:
    return WeakValueDictionary()


class _Meter(Generic[B]):
    """One attempt at a call, with one model."""

    def __init__(
        self, desk: Desk, request: MeteredCall, size: InputSize, call: Callable[[Reservation], Awaitable[B]]
    ) -> None:
        self._desk, self._request, self._size, self._call = desk, request, size, call
        self._chosen: SelectedModel | None = None
        self._limits: Limits | None = None
        self._permit: Reservation | None = None
        self._was_stopped = False

    async def perform(self, intent: Intent[B]) -> Outcome[B]:
        """Waits while calls in flight hold the money that this one needs, for as long as a run may last."""
        desk, request = self._desk, self._request
        perform = partial(desk.ledger.perform, intent, self._send, admit=self._reserve, record=self._settle)
        give_up_at = asyncio.get_running_loop().time() + desk.settings.run_timeout_seconds
        while (outcome := await perform()) == Rejected(BudgetCause.BUSY):
            try:
                async with asyncio.timeout_at(give_up_at):
                    await request.unless_interrupted(self._wait_for_room())
            except TimeoutError:
                break
        if not isinstance(outcome, Rejected) or self._permit:
            return outcome
        if request.purpose.is_fallback:  # nothing was reserved, so the first model may still take the call
            return Released(outcome.cause)
        if self._limits and self._chosen and outcome.cause in set(BudgetCause):
            async with desk.db.transaction() as tx:
                await self._limits.warn(desk, tx, refused=outcome.cause)
                model = self._chosen.terms.model
                await self._limits.report_refusal(desk, tx, outcome.cause, model, request.subject_id)
        return outcome

    async def _reserve(self, tx: Tx, effect: Effect) -> None:
        request, workspace_id = self._request, self._request.actor.workspace_id
        await check_access(tx, request.actor)
        if request.admit:
            await request.admit(tx)
        chosen, purses, allowance = await self._weigh(tx)
        if not isinstance(allowance, Allowance):
            raise Refused(allowance)
        assert self._limits
        charge = Charge(
            workspace_id=workspace_id,
            effect_id=effect.id,
            subject_id=request.subject_id,
            schedule_id=chosen.allotment.schedule_id if chosen.allotment else None,
            month=self._limits.month,
            purpose=request.purpose,
            provider_id=chosen.terms.provider_id,
            model=chosen.terms.model,
            terms=chosen.terms,
            reserved=allowance.reserve,
            amount=allowance.reserve,
        )
        await spending.reserve(tx, charge, request.actor.user_id)
        if request.purpose is Purpose.CHAT and may_be_open(self._desk, ConditionKind.BUDGET, workspace_id):
            await clear(tx, ConditionKind.BUDGET, workspace_id)
        self._permit = Reservation(
            chosen.endpoint,
            chosen.terms,
            allowance.output_tokens,
            is_fallback=request.purpose.is_fallback,
            last_within=nearly_spent(self._size, chosen.terms.facts, purses),
        )

    async def _wait_for_room(self) -> None:
        """Only the first in line looks, so that a crowd of waiting calls does not slow those it waits for."""
        lines = self._desk.shared(_waiting_lines)
        async with lines.setdefault(self._request.actor.workspace_id, asyncio.Lock()):
            while True:
                async with self._desk.db.transaction() as tx:
                    _, _, allowance = await self._weigh(tx)
                if allowance is not BudgetCause.BUSY:
                    return
                await asyncio.sleep(_LOOK_AGAIN_SECONDS)

    async def _weigh(self, tx: Tx) -> tuple[SelectedModel, list[BudgetBalance], Allowance | str]:
        request, workspace_id = self._request, self._request.actor.workspace_id
        self._chosen = chosen = await selected(
            self._desk, tx, workspace_id, request.purpose, request.subject_id
        )
        self._limits = Limits(workspace_id, month_of(now()), chosen.budget, chosen.allotment)
        purses, facts = await self._limits.purses(tx, request.subject_id), self._facts(chosen.terms)
        if facts.context_window and facts.context_window < request.least_window:
            return chosen, purses, ModelCause.CONTEXT_TOO_LONG
        writes_code = request.purpose.primary in (Purpose.CODEX, Purpose.REVIEW)
        wanted = request.max_output_tokens or usual_output(chosen.terms.thinking, writes_code=writes_code)
        return chosen, purses, fit_to_budget(self._size, facts, purses, wanted)

    async def _send(self) -> B:
        assert self._permit, "the ledger calls only what it has reserved"
        return await self._request.unless_interrupted(self._call_provider(self._permit))

    async def _call_provider(self, permit: Reservation) -> B:
        fitted = await self._within_served_window(permit)
        try:
            return await self._call(fitted)
        except asyncio.CancelledError:
            self._was_stopped = True
            raise
        except Refused as refusal:
            self._release_if_another_may_serve(permit, refusal.cause)
            raise

    async def _within_served_window(self, permit: Reservation) -> Reservation:
        """Ollama would take a prompt that is too long, and cut it without a word."""
        window = None
        if self._request.purpose.primary is not Purpose.TRANSCRIPTION:
            window = await self._desk.models.ollama.window(permit.endpoint, permit.terms.model)
        if window is None:
            return permit
        room = window - self._size.cautious_tokens
        if room < LEAST_OUTPUT_TOKENS or window < self._request.least_window:
            self._release_if_another_may_serve(permit, ModelCause.CONTEXT_TOO_LONG)
            raise Refused(ModelCause.CONTEXT_TOO_LONG)
        return replace(permit, max_output_tokens=min(permit.max_output_tokens, room))

    def _release_if_another_may_serve(self, permit: Reservation, cause: str) -> None:
        """A rejected key stays rejected in the ledger, and then the other model could not use it."""
        if not permit.progress.output_bytes and (permit.is_fallback or cause == ModelCause.QUOTA):
            raise NotSent(cause)

    async def _settle(self, tx: Tx, effect: Effect, outcome: Outcome[B]) -> None:
        permit = self._permit
        if permit and isinstance(outcome, Succeeded):
            await self._bill(tx, effect, permit, outcome.value)
        elif permit and (
            self._was_stopped or (isinstance(outcome, Rejected) and permit.progress.output_bytes)
        ):
            await self._bill(tx, effect, permit, Billed(usage=None))
        elif isinstance(outcome, Unknown):
            await spending.hold(tx, effect.id)
        else:
            await spending.release(tx, effect.id)
        if self._chosen:
            await note_fault(tx, self._chosen.terms.provider_id, self._chosen.fault, outcome)
            await note_availability(self._desk, tx, self._chosen.terms.provider_id, outcome)
        if self._limits:
            await self._limits.warn(self._desk, tx)

    async def _bill(self, tx: Tx, effect: Effect, permit: Reservation, billed: Billed) -> None:
        prices = self._facts(permit.terms).prices
        usage = billed.usage or self._size.estimate(permit.progress.output_bytes)
        amount: Decimal | None = (
            prices.cost(usage, billed.seconds or self._size.audio_seconds) if prices else None
        )
        state = ChargeState.REPORTED if billed.usage or billed.seconds else ChargeState.ESTIMATED
        await spending.settle(tx, effect.id, state, amount, usage)

    def _facts(self, terms: PinnedModel) -> Facts:
        if self._request.purpose.primary is Purpose.TRANSCRIPTION:  # providers split long audio themselves
            return Facts(prices=terms.facts.prices and terms.facts.prices.for_audio)
        return terms.facts
