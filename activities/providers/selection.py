"""Which model serves a call. A run pins the model and prices of its first call."""

from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from activities.desk import Desk
from activities.providers.directory import endpoint_of, figures_of
from activities.providers.settings import ProviderSettings
from infra.db import providers
from infra.db.database import Tx
from infra.llm.client import ModelClient
from models.chat.runs import RunCause
from models.failures import NotSent, Problem, Refused
from models.providers.completions import Endpoint
from models.providers.spending import Allotment, Budget
from models.providers.tables import PinnedModel, ProviderCause, Purpose


@dataclass(frozen=True)
class SelectedModel:
    endpoint: Endpoint
    terms: PinnedModel
    budget: Budget | None
    allotment: Allotment | None
    fault: str | None = None  # the provider's


async def selected(
    desk: Desk, tx: Tx, workspace_id: UUID, purpose: Purpose, subject_id: UUID | None = None
) -> SelectedModel:
    """Raises `Refused` if there is no model, or if the endpoint that the subject pinned has changed."""
    for_voice = desk.configured(ProviderSettings).openai_transcription_model
    setup = await providers.setup(tx, workspace_id, purpose, subject_id, for_voice)
    terms, choice, provider = setup.pinned, setup.selection, setup.provider
    if terms is None:
        if choice is None or provider is None:
            raise Refused(RunCause.NO_MODEL)
        model = for_voice if purpose is Purpose.TRANSCRIPTION and choice.purpose != purpose else choice.model
        terms = PinnedModel(
            provider_id=provider.id,
            base_url=provider.base_url,
            api=provider.api,
            model=model,
            thinking=choice.thinking,
            facts=figures_of(provider, model, setup.model, choice.limits).facts,
        )
    if provider is None or (provider.base_url, provider.api) != (terms.base_url, terms.api):
        raise Refused(ProviderCause.ENDPOINT_CHANGED)
    try:
        return SelectedModel(
            endpoint_of(desk, provider), terms, setup.budget, setup.allotment, provider.fault
        )
    except Problem:
        raise Refused(ProviderCause.WRONG_SECRET_KEY) from None


async def context_window(
    client: ModelClient, endpoint: Endpoint, model: str, stated: int | None
) -> int | None:
    """The stated window, or the smaller one that a local server really gives the model."""
    served = None
    with suppress(NotSent):  # the call itself will find that the server is down
        served = await client.ollama.window(endpoint, model)
    return min(filter(None, (stated, served)), default=None)


async def window_of(desk: Desk, chosen: SelectedModel) -> int | None:
    """The model's context window. It may ask the provider, so call it outside a transaction."""
    terms = chosen.terms
    return await context_window(desk.models, chosen.endpoint, terms.model, terms.facts.context_window)
