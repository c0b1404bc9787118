"""A provider's address, API key and list of models. The list is refreshed daily."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from pydantic import SecretStr

from activities.desk import Desk
from infra.db import providers
from infra.db.database import Tx
from infra.llm.catalog import listed_facts
from infra.llm.discovery import discover
from infra.logs import log
from infra.settings import OPENAI_URL, ModelSettings
from models.effects import Outcome, Succeeded
from models.failures import CallFailed, Problem
from models.providers.completions import Endpoint, ModelApi, ModelCause
from models.providers.presets import Preset, preset_at, with_api_path
from models.providers.prices import Facts, Figures
from models.providers.tables import Provider, ProviderModel
from models.rows import now


def usual_api(base_url: str) -> ModelApi:
    if preset_at(base_url) is Preset.ANTHROPIC:
        return ModelApi.MESSAGES
    return ModelApi.RESPONSES if base_url == OPENAI_URL else ModelApi.CHAT


def endpoint_at(base_url: str, key: SecretStr, api: ModelApi | None) -> Endpoint:
    url = with_api_path(base_url)
    return Endpoint(base_url=url, api_key=key, api=api or usual_api(url), api_is_chosen=api is not None)


def endpoint_in(settings: ModelSettings) -> Endpoint:
    if settings.uses_anthropic and settings.anthropic_api_key:
        return endpoint_at(settings.anthropic_base_url, settings.anthropic_api_key, ModelApi.MESSAGES)
    key = settings.openai_api_key or SecretStr("")
    return endpoint_at(settings.openai_base_url, key, settings.openai_api)


def endpoint_of(desk: Desk, provider: Provider) -> Endpoint:
    key = desk.vault.open(provider.sealed_key, provider.key_place) if provider.sealed_key else ""
    return Endpoint(
        base_url=provider.base_url,
        api_key=SecretStr(key),
        api=provider.api,
        api_is_chosen=provider.api_is_chosen,
    )


async def point_at(desk: Desk, tx: Tx, provider: Provider, base_url: str, key: SecretStr | None) -> None:
    """Sets a provider's address and API key.

    The address and the key change together, so that no key goes to a server that it was not given for.
    """
    if base_url != provider.base_url:
        provider.base_url, provider.discover_at = base_url, None
        await forget_models(tx, provider)
    provider.sealed_key = desk.vault.seal(key.get_secret_value(), provider.key_place) if key else None
    provider.fault = provider.fault_at = None


async def note_fault(tx: Tx, provider_id: UUID, known: str | None, outcome: Outcome[Any]) -> None:
    """Records a refused key or spent credit, which need an operator, until a call succeeds."""
    fault = None if isinstance(outcome, Succeeded) else outcome.cause
    if fault != known and fault in (None, ModelCause.BAD_KEY, ModelCause.QUOTA):
        await providers.set_fault(tx, provider_id, fault)


async def forget_models(tx: Tx, provider: Provider) -> None:
    provider.discovered_at, provider.discover_at = None, provider.discover_at and now()
    await providers.store_stated(tx, provider.id, {})


def figures_of(
    provider: Provider, model: str, known: ProviderModel | None, limits: Facts | None = None
) -> Figures:
    override = (known and known.override) or Facts()
    return Figures.of(
        override=override.model_copy(update=limits.model_dump(exclude_none=True)) if limits else override,
        provider=(known and known.stated) or Facts(),
        catalog=listed_facts(provider.base_url, model, now().date(), off_peak=provider.off_peak),
    )


async def list_models(desk: Desk, provider: Provider) -> dict[str, Facts]:
    return await discover(desk.models.http, endpoint_of(desk, provider), provider.billing_group)


async def keep_models(tx: Tx, asked: Provider, stated: dict[str, Facts]) -> None:
    """Stores the models that a provider listed, unless the provider was changed in the meantime."""
    question = (asked.base_url, asked.billing_group)  # read first: locking refreshes the same object
    provider = await tx.lock(Provider, asked.id)
    if provider and (provider.base_url, provider.billing_group) == question:
        await providers.store_stated(tx, provider.id, stated)
        provider.discovered_at, provider.discover_at = now(), now() + timedelta(days=1)


async def refresh_stale(desk: Desk) -> None:
    while True:
        async with desk.db.transaction() as tx:
            provider = await providers.claim_stale(tx, retry_in=timedelta(hours=1))
        if provider is None:
            return
        try:
            stated = await list_models(desk, provider)
        except (CallFailed, Problem) as failure:
            log.info("model_discovery_failed", provider_id=str(provider.id), error=failure)
            continue
        async with desk.db.transaction() as tx:
            await keep_models(tx, provider, stated)
