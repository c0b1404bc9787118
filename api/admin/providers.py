"""Model providers, their keys and their models. A key can be written and never read."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Path, Query

from activities.providers import admin, model_admin
from api.dependencies import Paged, ReadVersion, SignedIn
from models.providers.views import (
    MODEL_ID,
    CredentialChange,
    CredentialView,
    Discovered,
    ModelView,
    NewProvider,
    NewProviderGrant,
    Override,
    ProviderChange,
    ProviderGrantView,
    ProviderView,
    Trial,
    TrialResult,
)
from models.resources import Page

router = APIRouter(tags=["providers"])
Model = Annotated[str, Path(pattern=MODEL_ID, description="Any id, listed or not. It may hold slashes.")]


@router.get("/providers")
async def list_providers(caller: SignedIn, paging: Paged) -> Page[ProviderView]:
    return await admin.list_providers(caller, paging)


@router.post("/providers", status_code=201)
async def add_provider(caller: SignedIn, new: NewProvider) -> ProviderView:
    return await admin.add_provider(caller, new)


@router.get("/providers/{provider_id}")
async def show_provider(caller: SignedIn, provider_id: UUID) -> ProviderView:
    return await admin.show_provider(caller, provider_id)


@router.patch("/providers/{provider_id}")
async def change_provider(caller: SignedIn, provider_id: UUID, change: ProviderChange) -> ProviderView:
    return await admin.change_provider(caller, provider_id, change)


@router.delete("/providers/{provider_id}", status_code=204)
async def remove_provider(caller: SignedIn, provider_id: UUID, version: ReadVersion) -> None:
    await admin.remove_provider(caller, provider_id, version)


@router.post("/providers/{provider_id}/discover", tags=["calls outside"])
async def discover_models(caller: SignedIn, provider_id: UUID) -> Discovered:
    """Lists the provider's models and prices now, and from then on once a day."""
    return await model_admin.discover_models(caller, provider_id)


@router.post("/providers/{provider_id}/test", tags=["calls outside"])
async def try_model(caller: SignedIn, provider_id: UUID, trial: Trial) -> TrialResult:
    """Makes one call of at most 16 output tokens, which no workspace is charged for."""
    return await model_admin.try_model(caller, provider_id, trial)


@router.get("/providers/{provider_id}/models")
async def list_provider_models(
    caller: SignedIn, provider_id: UUID, paging: Paged, search: Annotated[str, Query(max_length=200)] = ""
) -> Page[ModelView]:
    return await model_admin.list_offered(caller, provider_id, paging, search)


@router.get("/providers/{provider_id}/models/{model:path}")
async def show_provider_model(caller: SignedIn, provider_id: UUID, model: Model) -> ModelView:
    return await model_admin.show_model(caller, provider_id, model)


@router.put("/providers/{provider_id}/models/{model:path}/override")
async def override_model(caller: SignedIn, provider_id: UUID, model: Model, override: Override) -> ModelView:
    return await model_admin.override_model(caller, provider_id, model, override)


@router.get("/providers/{provider_id}/grants")
async def list_provider_grants(caller: SignedIn, provider_id: UUID, paging: Paged) -> Page[ProviderGrantView]:
    return await admin.list_grants(caller, provider_id, paging)


@router.post("/providers/{provider_id}/grants", status_code=201)
async def give_provider(caller: SignedIn, provider_id: UUID, new: NewProviderGrant) -> ProviderGrantView:
    return await admin.give_provider(caller, provider_id, new)


@router.delete("/providers/{provider_id}/grants/{grant_id}", status_code=204)
async def take_back_provider(caller: SignedIn, provider_id: UUID, grant_id: UUID) -> None:
    await admin.take_back_provider(caller, provider_id, grant_id)


@router.get("/credentials")
async def list_credentials(caller: SignedIn, paging: Paged) -> Page[CredentialView]:
    return await admin.list_credentials(caller, paging)


@router.put("/credentials/{provider_id}")
async def set_credential(caller: SignedIn, provider_id: UUID, change: CredentialChange) -> CredentialView:
    return await admin.set_credential(caller, provider_id, change)


@router.delete("/credentials/{provider_id}", status_code=204)
async def remove_credential(caller: SignedIn, provider_id: UUID, version: ReadVersion) -> None:
    await admin.remove_credential(caller, provider_id, version)
