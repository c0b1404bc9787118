"""A model's prices and limits, with their source. Money is a Decimal of US dollars, rounded up."""

from decimal import ROUND_CEILING, Decimal
from enum import StrEnum
from typing import Annotated, Generic, Self, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, PlainSerializer, model_validator

from models.frozen import Frozen
from models.providers.completions import Usage

DEFAULT_OUTPUT_TOKENS = 16_384
SMALLEST_AMOUNT = Decimal("1e-9")
_MILLION = 1_000_000

T = TypeVar("T")
_PLAIN = PlainSerializer(lambda amount: f"{amount.normalize():f}", return_type=str, when_used="json")
Dollars = Annotated[Decimal, Field(ge=0, le=10**9, decimal_places=9), _PLAIN]
Total = Annotated[Decimal, _PLAIN]
Price = Annotated[Decimal, Field(ge=0, le=10**9, decimal_places=20), _PLAIN]
TokenCount = Annotated[int, Field(ge=16, le=10**9)]
Currency = Annotated[
    str,
    Field(pattern="^[A-Z]{3}$"),
    BeforeValidator(lambda code: code.strip().upper() if isinstance(code, str) else code),
]


class Rates(Frozen):
    """Prices of a million tokens."""

    model_config = ConfigDict(extra="forbid")  # a misspelt price would be counted as another

    input: Price
    output: Price
    cached_input: Price | None = None  # as input, if not stated
    cache_write: Price | None = None  # likewise

    def of(self, usage: Usage) -> Decimal:
        fresh = usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens
        read = self.input if self.cached_input is None else self.cached_input
        write = self.input if self.cache_write is None else self.cache_write
        cache = usage.cached_tokens * read + usage.cache_write_tokens * write
        return (fresh * self.input + cache + usage.output_tokens * self.output) / _MILLION

    def at_most(self, input_tokens: int, output_tokens: int) -> Decimal:
        dearest = max(self.input, self.cached_input or 0, self.cache_write or 0)
        return (input_tokens * dearest + output_tokens * self.output) / _MILLION


class Tier(Rates):
    """The rates of a whole call whose input is longer than `above` tokens."""

    above: TokenCount


class Prices(Rates):
    per_call: Price = Decimal(0)
    per_audio_hour: Price = Decimal(0)
    audio_input: Price | None = None  # replaces `input` in a transcription
    tiers: Annotated[tuple[Tier, ...], Field(max_length=16)] = ()
    currency: Currency = "USD"
    per_dollar: Annotated[Price, Field(ge=Decimal("1e-6"))] | None = None  # the exchange rate

    @model_validator(mode="after")
    def _has_a_rate(self) -> Self:
        if self.currency != "USD" and self.per_dollar is None:
            raise ValueError(f"give the exchange rate: how many {self.currency} one US dollar buys")
        if self.currency == "USD" and self.per_dollar not in (None, 1):
            raise ValueError("an exchange rate needs a currency other than USD")
        return self

    @property
    def is_free(self) -> bool:
        return self.ceiling(10**10, 1, Decimal(1)) == 0

    @property
    def for_audio(self) -> Self:
        return self if self.audio_input is None else self.model_copy(update={"input": self.audio_input})

    def cost(self, usage: Usage, audio_seconds: Decimal = Decimal(0)) -> Decimal:
        return self._in_dollars(self._reached_by(usage.input_tokens)[-1].of(usage), audio_seconds)

    def ceiling(self, input_tokens: int, output_tokens: int, audio_seconds: Decimal = Decimal(0)) -> Decimal:
        """The most that a call within these sizes can cost."""
        most = max(rates.at_most(input_tokens, output_tokens) for rates in self._reached_by(input_tokens))
        return self._in_dollars(most, audio_seconds)

    def _reached_by(self, input_tokens: int) -> list[Rates]:
        reached = [tier for tier in self.tiers if input_tokens > tier.above]
        return [self, *sorted(reached, key=lambda tier: tier.above)]

    def _in_dollars(self, for_tokens: Decimal, audio_seconds: Decimal) -> Decimal:
        total = for_tokens + self.per_call + self.per_audio_hour * audio_seconds / 3600
        billionths = (total / (self.per_dollar or 1) / SMALLEST_AMOUNT).to_integral_value(ROUND_CEILING)
        return billionths * SMALLEST_AMOUNT


class Facts(Frozen):
    """What one source says of a model. It may say nothing."""

    prices: Prices | None = None
    context_window: TokenCount | None = None
    max_output_tokens: TokenCount | None = None


class Source(StrEnum):
    OVERRIDE = "override"
    PROVIDER = "provider"
    CATALOG = "genai-prices"
    DEFAULT = "default"


class Sourced(Frozen, Generic[T]):
    value: T
    source: Source


class Figures(Frozen):
    prices: Sourced[Prices] | None  # None: unknown, which is not the same as free
    context_window: Sourced[int] | None  # None: no limit is imposed
    max_output_tokens: Sourced[int]

    @classmethod
    def of(cls, *, override: Facts, provider: Facts, catalog: Facts) -> Self:
        """Each figure from the first source that has it."""
        default = Facts(max_output_tokens=DEFAULT_OUTPUT_TOKENS)
        ranked = list(zip(Source, (override, provider, catalog, default), strict=True))

        def first(name: str) -> object:
            stated = ({"value": getattr(facts, name), "source": source} for source, facts in ranked)
            return next((figure for figure in stated if figure["value"] is not None), None)

        return cls.model_validate({name: first(name) for name in cls.model_fields})

    @property
    def facts(self) -> Facts:
        return Facts.model_validate({name: figure.value for name, figure in self if figure})


def dollars(amount: Decimal) -> str:
    """Formats an amount in cents, or to two significant digits if small, so that it never reads as zero."""
    places = 2 if amount >= Decimal("0.1") or amount == round(amount, 2) else 1 - amount.adjusted()
    return f"${amount:,.{places}f}"
