"""Syncs the models that the environment names into the default workspace at each start."""

from typing import Self
from urllib.parse import urlsplit
from uuid import UUID

from pydantic import Field, SecretStr, model_validator

from activities.desk import Desk
from activities.providers.directory import endpoint_at, endpoint_in, point_at
from infra.db import providers, workspaces
from infra.db.database import Tx
from infra.environment import AnyCase, FromEnvironment
from infra.settings import ApiRoot, Key, ModelSettings
from models.providers.completions import Endpoint, ModelApi
from models.providers.prices import Facts, TokenCount
from models.providers.tables import Provider, Purpose, Selection, Thinking
from models.rows import now


class ProviderSettings(FromEnvironment):
    openai_thinking: AnyCase[Thinking] | None = Field(
        None, description=f"one of {', '.join(Thinking)}; unset leaves it to the provider"
    )
    openai_context_window: TokenCount | None = Field(
        None, description="the tokens that OPENAI_MODEL holds, like 32000"
    )
    openai_max_output_tokens: TokenCount | None = Field(
        None, description="the tokens that OPENAI_MODEL may write in one call, like 4096"
    )
    openai_transcription_model: str = Field(
        "whisper-1", description="the model for voice messages, at the provider of a workspace's chat model"
    )
    fallback_model: str | None = Field(
        None, description="the model to use when the first is busy, out of credit or down"
    )
    fallback_base_url: ApiRoot | None = Field(
        None, description="the http(s) address of its provider; unset means the first model's"
    )
    fallback_api_key: Key | None = Field(None, description="the key for FALLBACK_BASE_URL, without spaces")
    fallback_api: AnyCase[ModelApi] | None = Field(
        None, description="chat, responses or messages, at FALLBACK_BASE_URL; unset means its usual one"
    )

    @model_validator(mode="after")
    def _check_fallback(self) -> Self:
        if (self.fallback_api_key or self.fallback_api) and not self.fallback_base_url:
            raise ValueError("FALLBACK_BASE_URL is not set. It should be the fallback provider's address.")
        if self.fallback_base_url and not self.fallback_model:
            raise ValueError("FALLBACK_MODEL is not set. It should name a model at FALLBACK_BASE_URL.")
        return self

    def fallback_endpoint(self, first: ModelSettings) -> Endpoint | None:
        if self.fallback_base_url:
            key = self.fallback_api_key or SecretStr("")
            return endpoint_at(self.fallback_base_url, key, self.fallback_api)
        return endpoint_in(first) if self.fallback_model and first.chat_model else None


async def mirror_settings(desk: Desk) -> str | None:
    settings, own = desk.settings, desk.configured(ProviderSettings)
    async with desk.db.transaction() as tx:
        workspace_id = (await workspaces.lock_default(tx)).id
        first = await _mirror_provider(desk, tx, endpoint_in(settings) if settings.chat_model else None)
        elsewhere = own.fallback_endpoint(settings) if own.fallback_base_url else None
        second = await _mirror_provider(desk, tx, elsewhere, for_fallback=True) or first
        if chat := await _mirror_selection(tx, workspace_id, Purpose.CHAT, first, settings.chat_model):
            chat.thinking = own.openai_thinking
            chat.limits = Facts(
                context_window=own.openai_context_window, max_output_tokens=own.openai_max_output_tokens
            )
        await _mirror_selection(tx, workspace_id, Purpose.CHAT_FALLBACK, second, own.fallback_model)
    if first and first.api is ModelApi.MESSAGES:  # so that the first question does not wait for the import
        desk.background.spawn(desk.models.http.anthropic())
    if own.fallback_model and second is None:
        return "FALLBACK_MODEL has no effect: set FALLBACK_BASE_URL, or select a fallback in the panel."
    return None


async def _mirror_provider(
    desk: Desk, tx: Tx, endpoint: Endpoint | None, *, for_fallback: bool = False
) -> Provider | None:
    provider = await providers.from_settings(tx, for_fallback=for_fallback)
    if endpoint is None:
        if provider:
            await providers.remove_with_selections(tx, provider)
        return None
    url, api = endpoint.base_url, endpoint.api
    provider = provider or await tx.insert(
        Provider(name="", base_url=url, api=api, from_settings=True, for_fallback=for_fallback)
    )
    provider.name = urlsplit(url).hostname or url
    provider.api, provider.api_is_chosen = api, endpoint.api_is_chosen
    await point_at(desk, tx, provider, url, endpoint.api_key)
    provider.discover_at = provider.discover_at or now()
    return provider


async def _mirror_selection(
    tx: Tx, workspace_id: UUID, purpose: Purpose, provider: Provider | None, model: str | None
) -> Selection | None:
    selection = await providers.selection(tx, workspace_id, purpose)
    if provider is None or model is None:
        if selection and selection.from_settings:
            await tx.delete(selection)
        return None
    selection = selection or Selection(
        workspace_id=workspace_id, purpose=purpose, provider_id=provider.id, model=model
    )
    selection.provider_id, selection.model, selection.from_settings = provider.id, model, True
    tx.add(selection)
    return selection
