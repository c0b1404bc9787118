"""Syncs the provider that the environment names into the default workspace at each start."""

from urllib.parse import urlsplit

from pydantic import Field

from activities.desk import Desk
from activities.providers.directory import endpoint_in, point_at
from infra.db import providers, workspaces
from infra.environment import AnyCase, FromEnvironment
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


async def mirror_settings(desk: Desk) -> None:
    settings, own = desk.settings, desk.configured(ProviderSettings)
    async with desk.db.transaction() as tx:
        workspace = await workspaces.lock_default(tx)
        provider = await providers.from_settings(tx)
        if settings.openai_model is None:
            if provider:
                await providers.remove_with_selections(tx, provider)
            return
        endpoint = endpoint_in(settings)
        url, api = endpoint.base_url, endpoint.api
        provider = provider or await tx.insert(Provider(name="", base_url=url, api=api, from_settings=True))
        provider.name, provider.api = urlsplit(url).hostname or url, api
        await point_at(desk, tx, provider, url, endpoint.api_key)
        provider.discover_at = provider.discover_at or now()
        chat = await providers.selection(tx, workspace.id, Purpose.CHAT) or Selection(
            workspace_id=workspace.id, purpose=Purpose.CHAT, provider_id=provider.id, model=""
        )
        chat.provider_id, chat.model, chat.from_settings = provider.id, settings.openai_model, True
        chat.thinking = own.openai_thinking
        chat.limits = Facts(
            context_window=own.openai_context_window, max_output_tokens=own.openai_max_output_tokens
        )
        tx.add(chat)
