"""List prices from the data bundled with genai-prices. Nothing is fetched."""

from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from models.providers.prices import Facts, Prices, Tier

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice


@lru_cache(maxsize=4096)
def listed_facts(base_url: str, model: str, day: date, *, off_peak: bool = False) -> Facts:
    """The dearest rates of the day, or the cheapest."""
    found = _find(base_url, model.removeprefix("models/"))  # Gemini's listing adds that prefix
    if found is None:
        return Facts()
    moments = (datetime.combine(day, time(hour), UTC) for hour in range(24))
    tables = {id(table): table for table in map(found.get_prices, moments)}
    choose = min if off_peak else max
    prices = choose(filter(None, map(_prices, tables.values())), key=lambda p: p.output, default=None)
    return Facts(prices=prices, context_window=found.context_window or None)


def _find(base_url: str, model: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot

    snapshot = get_snapshot()
    try:
        provider = snapshot.find_provider(None, None, base_url)
    except LookupError:
        provider = None  # a gateway: the model's maker is the best guide to its price
    with suppress(LookupError):
        return snapshot.find_provider_model(model, provider, None, None)[1]
    return None


def _prices(table: "ModelPrice") -> Prices | None:
    def price(name: str, input_tokens: int = 0) -> Decimal | None:
        stated = getattr(table, name)
        if stated is None or isinstance(stated, Decimal):
            return stated
        return Decimal([stated.base, *(tier.price for tier in stated.tiers if input_tokens > tier.start)][-1])

    def rates(input_tokens: int) -> dict[str, Decimal | None]:
        return {
            "input": price("input_mtok", input_tokens) or Decimal(0),
            "output": price("output_mtok", input_tokens) or Decimal(0),
            "cached_input": price("cache_read_mtok", input_tokens),
            "cache_write": price("cache_write_mtok", input_tokens),
        }

    per_audio_hour = price("input_audio_hours") or price("audio_hours")
    if price("input_mtok") is None and per_audio_hour is None:
        return None  # the data leaves out both a free model's price and an unknown one's
    starts = {tier.start for stated in vars(table).values() for tier in getattr(stated, "tiers", ())}
    others = {
        "per_call": (price("requests_kcount") or Decimal(0)) / 1000,
        "per_audio_hour": per_audio_hour or 0,
        "audio_input": price("input_audio_mtok"),
        "tiers": [Tier.model_validate({"above": start, **rates(start + 1)}) for start in sorted(starts)],
    }
    return Prices.model_validate(rates(0) | others)
