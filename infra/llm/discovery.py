"""Asks a provider what it offers and charges: within a time and a size, and following no redirect."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Annotated, TypeVar

from pydantic import AliasChoices, AliasPath, BaseModel, Field, SecretStr, ValidationError

from infra.llm.http import ProviderHttp, address, read_at_most, site_address
from models.failures import CallFailed, Problem, Refused, Uncertain
from models.providers.completions import Endpoint, ModelApi, ModelCause
from models.providers.presets import Preset, is_hosted, preset_at
from models.providers.prices import Facts, Price, Prices

MAX_SECONDS = 15
MAX_BYTES = 8 * 2**20
MAX_MODELS = 5000
_MILLION = 1_000_000
_NEW_API_UNIT = 2  # dollars for a million tokens at a ratio of 1

M = TypeVar("M", bound=BaseModel)


class _PerToken(BaseModel):
    """OpenRouter's prices. It states -1 where they vary, which leaves them unknown here."""

    prompt: Price
    completion: Price
    input_cache_read: Price | None = None
    input_cache_write: Price | None = None
    request: Price | None = None

    def prices(self) -> Prices:
        return Prices(
            input=self.prompt * _MILLION,
            output=self.completion * _MILLION,
            cached_input=self.input_cache_read and self.input_cache_read * _MILLION,
            cache_write=self.input_cache_write and self.input_cache_write * _MILLION,
            per_call=self.request or Decimal(0),
        )


class _Listed(BaseModel):
    id: Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,200}$")]
    pricing: object = None
    context_window: object = Field(
        None,
        validation_alias=AliasChoices(
            "context_length",
            "context_window",
            "max_model_len",
            "max_context_length",
            "max_input_tokens",
            AliasPath("meta", "n_ctx"),
        ),
    )
    max_output_tokens: object = Field(
        None,
        validation_alias=AliasChoices(
            AliasPath("top_provider", "max_completion_tokens"),
            "max_completion_tokens",
            "max_output_tokens",
            "max_tokens",
        ),
    )

    def facts(self) -> Facts:
        prices = None
        with suppress(ValidationError):
            prices = _PerToken.model_validate(self.pricing).prices()
        return Facts(
            prices=prices,
            context_window=_count(self.context_window),
            max_output_tokens=_count(self.max_output_tokens),
        )


class _NewApiModel(BaseModel):
    model_name: str
    quota_type: int  # 0: by the token; 1: by the call
    model_ratio: Price
    completion_ratio: Price
    model_price: Price = Decimal(0)
    cache_ratio: Price | None = None
    create_cache_ratio: Price | None = None
    enable_groups: list[str]
    billing_expr: str | None = None

    def prices(self, group_ratio: Decimal) -> Prices:
        if self.quota_type == 1:
            return Prices(input=Decimal(0), output=Decimal(0), per_call=_times(self.model_price, group_ratio))
        base = _times(self.model_ratio, group_ratio * _NEW_API_UNIT)
        return Prices(
            input=base,
            output=_times(base, self.completion_ratio),
            cached_input=self.cache_ratio and _times(base, self.cache_ratio),
            cache_write=self.create_cache_ratio and _times(base, self.create_cache_ratio),
        )


class _NewApi(BaseModel):
    data: list[object]
    group_ratio: dict[str, Price]

    def prices(self, group: str | None) -> Iterator[tuple[str, Prices]]:
        """Each model's prices in the billing group, or without one, in the dearest group that offers it."""
        if group and group not in self.group_ratio:
            known = ", ".join(sorted(self.group_ratio))[:300]
            raise Problem(f"The provider has no billing group “{group}”. It has: {known}.")
        for model in _each(_NewApiModel, self.data):
            offering = self.group_ratio.keys() if "all" in model.enable_groups else model.enable_groups
            ratios = [r for name, r in self.group_ratio.items() if name in offering and group in (None, name)]
            if ratios and not model.billing_expr:  # a formula replaces the ratios
                with suppress(ValidationError):
                    yield model.model_name, model.prices(max(ratios))


async def discover(
    http: ProviderHttp, endpoint: Endpoint, billing_group: str | None = None, seconds: float = MAX_SECONDS
) -> dict[str, Facts]:
    """Each model that the provider lists, with what the provider itself says of it."""
    try:
        async with asyncio.timeout(seconds):
            models = _models(await _listing(http, endpoint))
            if any(facts.prices for facts in models.values()) or is_hosted(endpoint.base_url):
                return models
            new_api = await _new_api(http, endpoint.base_url, is_expected=billing_group is not None)
    except TimeoutError:
        raise Uncertain(ModelCause.TIMEOUT) from None
    prices = dict(new_api.prices(billing_group)) if new_api else {}
    return {name: facts.model_copy(update={"prices": prices.get(name)}) for name, facts in models.items()}


async def lacks_model_api(http: ProviderHttp, endpoint: Endpoint, api: ModelApi | None = None) -> bool:
    """Whether the address lacks the model API.

    Asks with a request that names no model, which every provider that has the API refuses for free.
    """
    api = api or endpoint.api
    try:
        async with (
            asyncio.timeout(MAX_SECONDS),
            http.request(
                address(endpoint.base_url, api.path, api), endpoint.api_key, b"{}", api=api
            ) as reply,
        ):
            return "html" in reply.headers.get("content-type", "")
    except CallFailed as failure:
        return failure.cause == ModelCause.NOT_AN_API
    except TimeoutError:
        return False


async def _listing(http: ProviderHttp, endpoint: Endpoint) -> object:
    # Anthropic's list takes only its own kind of key, also where its OpenAI-compatible route is used.
    api = ModelApi.MESSAGES if preset_at(endpoint.base_url) is Preset.ANTHROPIC else endpoint.api
    url = address(endpoint.base_url, "models", api)
    if api is ModelApi.MESSAGES:  # it lists 20 unless told otherwise
        url += "&limit=1000" if "?" in url else "?limit=1000"
    return await _get(http, url, endpoint.api_key, api)


def _models(listing: object) -> dict[str, Facts]:
    entries = listing.get("data") if isinstance(listing, dict) else listing
    if not isinstance(entries, list):
        raise Refused(ModelCause.NOT_AN_API)
    if len(entries) > MAX_MODELS:
        raise Problem(f"The provider lists more than {MAX_MODELS:,} models. Enter the model's id by hand.")
    # Gemini lists "models/NAME", and takes NAME.
    return {model.id.removeprefix("models/"): model.facts() for model in _each(_Listed, entries)}


async def _new_api(http: ProviderHttp, base_url: str, *, is_expected: bool) -> _NewApi | None:
    url = site_address(base_url, "api/pricing")
    with suppress(CallFailed, ValidationError):
        return _NewApi.model_validate(await _get(http, url, SecretStr("")))
    if is_expected:
        raise Problem("The provider publishes no New API price list, so a billing group cannot be applied.")
    return None


async def _get(http: ProviderHttp, url: str, key: SecretStr, api: ModelApi = ModelApi.CHAT) -> object:
    async with http.request(url, key, api=api) as response:
        body = await read_at_most(response, MAX_BYTES + 1)
    if len(body) > MAX_BYTES:
        raise Problem(
            f"The provider's list is larger than {MAX_BYTES >> 20} MiB. Enter the model's id by hand."
        )
    try:
        return json.loads(body, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError):
        raise Refused(ModelCause.NOT_AN_API) from None


def _each(shape: type[M], entries: list[object]) -> Iterator[M]:
    """Parses the entries, skipping invalid ones."""
    for entry in entries:
        with suppress(ValidationError):
            yield shape.model_validate(entry)


def _count(stated: object) -> int | None:
    return stated if isinstance(stated, int) and 16 <= stated <= 10**9 else None


def _times(price: Decimal, ratio: Decimal) -> Decimal:
    return Decimal(f"{price * ratio:.12f}")
