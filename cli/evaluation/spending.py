"""The spending cap of an evaluation. A call is made only if its greatest possible cost still fits."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol, TypeVar

from models.failures import NotSent, Refused
from models.providers.budgets import InputSize
from models.providers.completions import Endpoint, Usage
from models.providers.prices import Prices

_ATTEMPTS = 7  # about a minute
_BYTES_PER_TOKEN = 2  # denser than code or prose, so the estimate errs high


class _Reply(Protocol):
    @property
    def usage(self) -> Usage | None: ...


R = TypeVar("R", bound=_Reply)


@dataclass(frozen=True)
class Candidate:
    model: str
    endpoint: Endpoint
    prices: Prices
    max_output_tokens: int
    thinking: str | None


@dataclass
class Budget:
    cap: Decimal
    spent: Decimal = Decimal(0)
    is_reached: bool = False


@dataclass
class Meter:
    """Counts the calls of one model on one case."""

    budget: Budget
    candidate: Candidate
    calls: int = 0
    cost: Decimal = Decimal(0)

    async def call(self, size: InputSize, make: Callable[[], Awaitable[R]]) -> R:
        """A call that reports no usage, or whose outcome is unknown, counts at its greatest cost."""
        prices = self.candidate.prices
        most = prices.ceiling(size.tokens(_BYTES_PER_TOKEN), self.candidate.max_output_tokens)
        if self.budget.spent + most > self.budget.cap:
            self.budget.is_reached = True
            raise Refused("spending_cap")
        self._charge(most)
        self.calls += 1
        try:
            reply = await _patiently(make)
        except (NotSent, Refused):
            self._charge(-most)
            raise
        if reply.usage:
            self._charge(prices.cost(reply.usage) - most)
        return reply

    def _charge(self, amount: Decimal) -> None:
        self.cost += amount
        self.budget.spent += amount


async def _patiently(make: Callable[[], Awaitable[R]]) -> R:
    """Repeats only what provably was not carried out."""
    for attempt in range(1, _ATTEMPTS):
        try:
            return await make()
        except NotSent as failure:
            await asyncio.sleep(min(failure.retry_after or 2 ** (attempt - 1), 60))
    return await make()
