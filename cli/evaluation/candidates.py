"""The models to compare, each with the prices that the cap is held to."""

from collections.abc import Sequence

from pydantic import ValidationError

from activities.providers.directory import endpoint_in
from activities.providers.settings import ProviderSettings
from cli.evaluation.spending import Candidate
from infra.llm.catalog import listed_facts
from infra.settings import ModelSettings
from models.failures import Problem
from models.providers.prices import DEFAULT_OUTPUT_TOKENS, Prices
from models.rows import now

_EXAMPLE = "like --price {}=0.25,2 for dollars per million tokens in and out, or 0,0 if it is free"


def candidates(typed: Sequence[str], typed_prices: Sequence[str]) -> list[Candidate]:
    """The models to compare, all at the provider that the settings name."""
    settings, own = ModelSettings.load(), ProviderSettings.load()
    named = [name.strip() for each in typed for name in each.split(",")] or [settings.chat_model or ""]
    if not (names := list(dict.fromkeys(filter(None, named)))):
        raise Problem("Name each model with --model, and set OPENAI_API_KEY in the environment or .env.")
    endpoint, stated = endpoint_in(settings), dict(map(_price, typed_prices))
    if unknown := stated.keys() - names:
        raise Problem(f"--price names {', '.join(sorted(unknown))}, which no --model does.")
    found = []
    for name in names:
        if not (prices := stated.get(name) or listed_facts(endpoint.base_url, name, now().date()).prices):
            raise Problem(f"The cap needs the price of {name}. Give it {_EXAMPLE.format(name)}.")
        limit = own.openai_max_output_tokens or DEFAULT_OUTPUT_TOKENS
        found.append(Candidate(name, endpoint, prices, limit, own.openai_thinking))
    return found


def _price(typed: str) -> tuple[str, Prices]:
    name, _, rates = typed.rpartition("=")
    fresh, _, output = rates.replace("$", "").partition(",")
    try:
        return name.strip(), Prices.model_validate({"input": fresh.strip(), "output": output.strip()})
    except ValidationError:
        raise Problem(f"{typed!r} is no price. Write it {_EXAMPLE.format('MODEL')}.") from None
