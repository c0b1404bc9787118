"""A provider's address, key and list of models, which is kept no more than a day old."""

from datetime import timedelta

from pydantic import SecretStr

from activities.desk import Desk
from infra.db import providers
from infra.db.database import Tx
from infra.llm.catalog import listed_facts
from infra.llm.discovery import discover
from infra.logs import log
from infra.settings import OPENAI_URL, ModelSettings
from models.failures import CallFailed, Problem
from models.providers.completions import Endpoint, ModelApi
from models.providers.prices import Facts, Figures
from models.providers.tables import Provider, ProviderModel
from models.rows import now


def usual_api(base_url: str) -> ModelApi:
    return ModelApi.RESPONSES if base_url == OPENAI_URL else ModelApi.CHAT


def endpoint_in(settings: ModelSettings) -> Endpoint:
    url, key = settings.openai_base_url, settings.openai_api_key or SecretStr("")
    return Endpoint(base_url=url, api_key=key, api=settings.openai_api or usual_api(url))


def endpoint_of(desk: Desk, provider: Provider) -> Endpoint:
    key = desk.vault.open(provider.sealed_key, provider.key_place) if provider.sealed_key else ""
    return Endpoint(base_url=provider.base_url, api_key=SecretStr(key), api=provider.api)


async def point_at(desk: Desk, tx: Tx, provider: Provider, base_url: str, key: SecretStr | None) -> None:
    """The address and the key change together, so that no key goes to a server that it was not given for."""
    if base_url != provider.base_url:
        provider.base_url, provider.discover_at = base_url, None
        await forget_models(tx, provider)
    provider.sealed_key = desk.vault.seal(key.get_secret_value(), provider.key_place) if key else None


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
    """Keeps nothing if the provider was changed while it was being asked."""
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
