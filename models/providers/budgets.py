"""Budget rules: how much a call may write and must reserve, so that it cannot overspend."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import StrEnum
from typing import Self

from pydantic_core import to_json

from models.providers.completions import ModelCause, Prompt, Usage
from models.providers.prices import DEFAULT_OUTPUT_TOKENS, Facts, Prices

LEAST_OUTPUT_TOKENS = 256  # fewer would be paid for and cut off
ENOUGH_OUTPUT_TOKENS = 4096  # with fewer, a call would rather wait for others to give back their reserve
WARNING_PERCENTS = (80, 100)
_LONG_THINKING = ("high", "xhigh", "max")
_ANSWER_TOKENS = 1024
_TOOL_RESULT_TOKENS = 12_000  # as one long result is reserved
_IMAGE_TOKENS = 1600
_AUDIO_TOKENS_A_SECOND = 32
_TURN_TOKENS = 8


class BudgetCause(StrEnum):
    RUN = "budget_run"
    SCHEDULE = "budget_schedule"
    MONTH = "budget_month"
    FREE_ONLY = "budget_free_only"
    NO_PRICE = "budget_no_price"
    BUSY = "budget_busy"  # calls in flight hold the rest, and will give most of it back


@dataclass(frozen=True)
class BudgetBalance:
    """One finite budget, as it stands."""

    cause: BudgetCause
    limit: Decimal
    committed: Decimal  # spent, or reserved by calls whose outcome is unknown
    in_flight: Decimal

    @property
    def left(self) -> Decimal:
        return self.limit - self.committed - self.in_flight


@dataclass(frozen=True)
class InputSize:
    """A call's input. No tokenizer fits every provider, so tokens are judged from bytes."""

    text_bytes: int
    other_tokens: int = 0
    audio_seconds: Decimal = Decimal(0)
    digits: int = 0  # among the bytes

    @classmethod
    def of(cls, prompt: Prompt) -> Self:
        texts = [turn.text + (turn.reasoning or "") for turn in prompt.turns]
        texts += [call.name + call.arguments for turn in prompt.turns for call in turn.tool_calls]
        text = "".join(texts).encode(errors="replace") + to_json(prompt.tools)
        other_tokens = sum(_TURN_TOKENS + _IMAGE_TOKENS * len(turn.images) for turn in prompt.turns)
        return cls(len(text), other_tokens, digits=count_digits(text))

    @classmethod
    def of_audio(cls, seconds: int) -> Self:
        return cls(0, seconds * _AUDIO_TOKENS_A_SECOND, Decimal(seconds))

    def tokens(self, bytes_per_token: int = 4) -> int:
        return -(-self.text_bytes // bytes_per_token) + self.other_tokens

    @property
    def cautious_tokens(self) -> int:
        """A high token estimate, for servers that cut long input. Local models often take a token a digit."""
        return self.tokens(3) + self.digits

    def estimate(self, output_bytes: int) -> Usage:
        return Usage(input_tokens=self.tokens(), cached_tokens=0, output_tokens=-(-output_bytes // 4))


def count_digits(text: bytes) -> int:
    return len(text) - len(text.translate(None, b"0123456789"))


@dataclass(frozen=True)
class Allowance:
    output_tokens: int
    reserve: Decimal | None  # None: the price is unknown


def fit_to_budget(
    size: InputSize, facts: Facts, purses: Sequence[BudgetBalance], wanted: int | None = None
) -> Allowance | BudgetCause | ModelCause:
    """The longest output that the model, its context and every purse allow; or why there is none."""
    most = facts.max_output_tokens or DEFAULT_OUTPUT_TOKENS
    most = most if wanted is None else min(most, wanted)
    least = min(most, LEAST_OUTPUT_TOKENS)
    if facts.context_window is not None:
        if size.tokens() + least > facts.context_window:
            return ModelCause.CONTEXT_TOO_LONG
        surely_free, likely_free = (facts.context_window - size.tokens(density) for density in (2, 3))
        most = min(most, max(least, surely_free, likely_free // 2, min(likely_free, ENOUGH_OUTPUT_TOKENS)))
    if facts.prices is None:
        return BudgetCause.NO_PRICE if purses else Allowance(most, None)
    if facts.prices.is_free:
        return Allowance(most, Decimal(0))
    return _fit_to_purses(size, facts.prices, purses, least, most)


def _fit_to_purses(
    size: InputSize, prices: Prices, purses: Sequence[BudgetBalance], least: int, most: int
) -> Allowance | BudgetCause:
    def reserve(output_tokens: int) -> Decimal:
        return prices.ceiling(size.tokens(2), output_tokens, size.audio_seconds)

    for purse in purses:
        if purse.limit == 0:
            return BudgetCause.FREE_ONLY
        if reserve(least) > purse.limit - purse.committed:
            return purse.cause
    if any(purse.in_flight and reserve(min(most, ENOUGH_OUTPUT_TOKENS)) > purse.left for purse in purses):
        return BudgetCause.BUSY
    if purses and reserve(most) > (left := min(purse.left for purse in purses)):
        most = bisect_right(range(most), left, key=reserve) - 1
    return Allowance(most, reserve(most))


def usual_output(thinking: str | None, *, writes_code: bool) -> int:
    """Room for a reply and its reasoning. An unknown outcome holds the price of all of it."""
    return DEFAULT_OUTPUT_TOKENS * (2 if writes_code else 1) * (2 if thinking in _LONG_THINKING else 1)


def nearly_spent(size: InputSize, facts: Facts, purses: Sequence[BudgetBalance]) -> BudgetCause | None:
    """The budget that may not cover both this call and one more that reads a tool's result."""
    if facts.prices is None or facts.prices.is_free:
        return None
    inputs = (size.tokens(2), size.tokens(2) + _TOOL_RESULT_TOKENS)
    needed = sum(facts.prices.ceiling(tokens, _ANSWER_TOKENS) for tokens in inputs)
    return next((purse.cause for purse in purses if purse.limit - purse.committed < needed), None)


def warning_due(limit: Decimal, committed: Decimal) -> int:
    """The highest percentage of WARNING_PERCENTS that has been reached, or 0."""
    return max((percent for percent in WARNING_PERCENTS if 0 < limit * percent <= committed * 100), default=0)


def month_of(moment: datetime) -> date:
    return moment.astimezone(UTC).date().replace(day=1)
