from datetime import UTC, date, datetime
from decimal import Decimal as D

import genai_prices
import pytest

from demo.model import ModelStandIn
from demo.standin import Answer, Hold
from infra.llm import discovery
from infra.llm.catalog import listed_facts
from infra.llm.client import ModelClient
from models.failures import CallFailed, Problem
from models.providers.completions import Endpoint, ModelCause, Usage
from models.providers.prices import Facts, Prices

DAY = date(2026, 12, 1)


@pytest.fixture
async def provider():
    async with ModelStandIn() as provider:
        yield provider


@pytest.fixture
async def discover(provider):
    endpoint = Endpoint(base_url=provider.base_url, api_key=provider.api_key)
    async with ModelClient() as client:
        yield lambda *group, **limits: discovery.discover(client.http, endpoint, *group, **limits)


async def test_openrouter_states_prices_and_limits(provider, discover):
    provider.models = {
        "maker/big": {
            "context_length": 200_000,
            "top_provider": {"max_completion_tokens": 64_000},
            "pricing": {"prompt": "0.000003", "completion": "0.000015", "input_cache_read": "0.0000003"},
        },
        "auto": {"context_length": "many", "pricing": {"prompt": "-1", "completion": "-1"}},
        "llama.cpp": {"meta": {"n_ctx": 8192}},
        "\0": {},
    }
    prices = Prices(input=3, output=15, cached_input="0.3")
    assert await discover() == {
        "maker/big": Facts(prices=prices, context_window=200_000, max_output_tokens=64_000),
        "auto": Facts(),
        "llama.cpp": Facts(context_window=8192),
    }


async def test_new_api_is_priced_by_billing_group(provider, discover):
    provider.models = {"tokens": {}, "calls": {}, "formula": {}}
    usual = {"quota_type": 0, "model_ratio": 1.25, "completion_ratio": 4, "enable_groups": ["all"]}
    provider.pricing = {
        "group_ratio": {"default": 1, "vip": 0.1},
        "data": [
            usual | {"model_name": "tokens", "cache_ratio": 0.5},
            usual | {"model_name": "calls", "quota_type": 1, "model_price": 0.3, "enable_groups": ["vip"]},
            usual | {"model_name": "formula", "billing_expr": "p * 3"},
        ],
    }
    vip = await discover("vip")
    assert vip["tokens"].prices == Prices(input="0.25", output=1, cached_input="0.125")
    assert vip["calls"].prices.per_call == D("0.03")
    assert vip["formula"].prices is (await discover("default"))["calls"].prices is None
    assert (await discover())["tokens"].prices.input == D("2.5")
    with pytest.raises(Problem, match="It has: default, vip"):
        await discover("gold")


async def test_discovery_is_bounded_and_follows_no_redirect(provider, discover):
    provider.inject("models", Answer(302, None, {"Location": f"{provider.base_url}/models"}))
    with pytest.raises(CallFailed, match=ModelCause.NOT_AN_API):
        await discover()
    provider.inject("models", Answer(200, {"data": "x" * discovery.MAX_BYTES}))
    with pytest.raises(Problem, match="larger than 8 MiB"):
        await discover()
    provider.inject("models", Hold())
    with pytest.raises(CallFailed, match=ModelCause.TIMEOUT):
        await discover(seconds=0.05)


def test_deepseek_is_counted_at_peak_rates_unless_off_peak_is_chosen():
    peak = listed_facts("https://api.deepseek.com", "deepseek-v4-pro", DAY).prices
    off_peak = listed_facts("https://api.deepseek.com", "deepseek-v4-pro", DAY, off_peak=True).prices
    assert (peak.output, off_peak.output) == (D("3.96"), D("1.98"))


@pytest.mark.parametrize(
    "model", ["gpt-4o-mini", "gpt-5.4", "gpt-5.6", "claude-sonnet-4-5", "gemini-2.5-pro"]
)
@pytest.mark.parametrize("input_tokens", [5000, 300_000])
def test_a_listed_price_gives_the_cost_that_its_source_computes(model, input_tokens):
    counts = {"input_tokens": input_tokens, "output_tokens": 700, "cache_write_tokens": 100}
    theirs = genai_prices.calc_price(
        genai_prices.Usage(**counts, cache_read_tokens=2000),
        model,
        genai_request_timestamp=datetime(2026, 12, 1, tzinfo=UTC),
    )
    prices = listed_facts("https://gateway.example/v1", model, DAY).prices
    assert prices.cost(Usage(**counts, cached_tokens=2000)) == theirs.total_price


def test_an_unlisted_model_has_no_price():
    assert listed_facts("https://api.openai.com/v1", "my-own-model", DAY) == Facts()
