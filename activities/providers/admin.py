"""Admin operations on providers. Operators see those that they own or were given, and change their own."""

from urllib.parse import urlsplit
from uuid import UUID

from sqlmodel import select

from activities.access.audit import audit
from activities.access.scopes import Caller
from activities.providers.directory import (
    endpoint_of,
    forget_models,
    keep_models,
    list_models,
    point_at,
    usual_api,
)
from activities.providers.texts import explain
from infra.db import operators, providers
from infra.db.paging import page
from infra.llm.discovery import lacks_model_api
from models.failures import CallFailed, Conflict, Forbidden, Invalid, NotFound
from models.operators.tables import Operator
from models.providers.completions import ModelCause
from models.providers.presets import PRESETS, Preset, preset_at
from models.providers.prices import Facts
from models.providers.tables import Provider, ProviderGrant
from models.providers.views import (
    CredentialChange,
    CredentialView,
    NewProvider,
    NewProviderGrant,
    ProviderChange,
    ProviderGrantView,
    ProviderView,
)
from models.resources import Page, Paging

_SET_BY_SETTINGS = {"name", "base_url", "api", "api_key"}
_LOCKED = "The OPENAI_*, ANTHROPIC_* or FALLBACK_* settings define this provider. Change them, then restart."


async def access_provider(caller: Caller, provider_id: UUID, *, to_change: bool = False) -> Provider:
    """A provider that the caller may see. With `to_change` they must own it, and it is locked."""
    query = select(Provider).where(Provider.id == provider_id, providers.visible_to(caller.operator))
    provider = await caller.tx.first(query.with_for_update(key_share=True) if to_change else query)
    if provider is None:
        raise NotFound("You have no such provider.")
    if to_change and not _owns(caller, provider):
        raise Forbidden("Only the provider's owner can do this.")
    return provider


async def list_providers(caller: Caller, paging: Paging) -> Page[ProviderView]:
    found = await page(caller.tx, select(Provider).where(providers.visible_to(caller.operator)), paging)
    views = [await _view(caller, provider) for provider in found.items]
    return Page(items=views, next_cursor=found.next_cursor)


async def show_provider(caller: Caller, provider_id: UUID) -> ProviderView:
    return await _view(caller, await access_provider(caller, provider_id))


async def add_provider(caller: Caller, new: NewProvider) -> ProviderView:
    known = PRESETS[new.preset or Preset.OTHER]
    if (base_url := new.base_url or known.base_url) is None:
        raise Invalid("base_url", "Enter the provider's address, or choose a preset that has one.")
    if known.needs_key and new.api_key is None:
        raise Invalid("api_key", f"{known.name} needs a key.")
    is_named = new.preset not in (None, Preset.OTHER)
    fields = new.model_dump(exclude={"api_key", "preset", "verify"}) | {
        "name": new.name or (known.name if is_named else urlsplit(base_url).netloc[:80]),
        "base_url": base_url,
        "api": new.api or usual_api(base_url),
    }
    provider = Provider.model_validate(
        fields | {"owner_id": caller.operator.id, "api_is_chosen": new.api is not None}
    )
    await point_at(caller.desk, caller.tx, provider, base_url, new.api_key)
    listed = await _verified(caller, provider) if new.verify else None
    await caller.tx.insert(provider)
    if listed is not None:
        await keep_models(caller.tx, provider, listed)
    caller.audit("provider.added", provider, **fields)
    return await _view(caller, provider)


async def change_provider(caller: Caller, provider_id: UUID, change: ProviderChange) -> ProviderView:
    provider = await access_provider(caller, provider_id, to_change=True)
    provider.advance(change.version)
    sent, old_url = change.model_fields_set, provider.base_url
    if provider.from_settings and sent & _SET_BY_SETTINGS:
        raise Conflict(_LOCKED)
    changed = change.apply(provider)
    provider.api_is_chosen |= "api" in sent
    if "base_url" in changed and provider.has_key and "api_key" not in sent:
        raise Invalid("api_key", "Enter the key again with a new address.")
    if "base_url" in changed or "api_key" in sent:
        new_url, provider.base_url = provider.base_url, old_url
        await point_at(caller.desk, caller.tx, provider, new_url, change.api_key)
    if "billing_group" in changed:
        await forget_models(caller.tx, provider)
    is_reconnected = "api_key" in sent or changed.keys() & {"base_url", "api"}
    if change.verify and is_reconnected and (listed := await _verified(caller, provider)) is not None:
        await caller.tx.flush()
        await keep_models(caller.tx, provider, listed)
    caller.audit("provider.changed", provider, **changed, key_replaced="api_key" in sent)
    return await _view(caller, provider)


async def _verified(caller: Caller, provider: Provider) -> dict[str, Facts] | None:
    """The provider's models, or None if it has a model API but no list of them."""
    try:
        return await list_models(caller.desk, provider)
    except CallFailed as failure:
        if failure.cause == ModelCause.BAD_KEY:
            raise Invalid("api_key", explain(failure.cause)) from None
        endpoint = endpoint_of(caller.desk, provider)
        is_dead = failure.cause in (ModelCause.UNREACHABLE, ModelCause.TIMEOUT)
        if is_dead or await lacks_model_api(caller.desk.models.http, endpoint):
            raise Invalid("base_url", explain(failure.cause)) from None
        return None


async def remove_provider(caller: Caller, provider_id: UUID, version: int) -> None:
    provider = await access_provider(caller, provider_id, to_change=True)
    provider.advance(version)
    if provider.from_settings:
        raise Conflict(_LOCKED)
    if await providers.is_in_use(caller.tx, provider.id):
        raise Conflict("This provider is in use: a workspace has selected it, or a call to it is running.")
    await caller.tx.delete(provider)
    caller.audit("provider.removed", provider, name=provider.name)


async def list_credentials(caller: Caller, paging: Paging) -> Page[CredentialView]:
    found = await page(caller.tx, select(Provider).where(providers.owned_by(caller.operator)), paging)
    return found.map(CredentialView.of)


async def set_credential(caller: Caller, provider_id: UUID, change: CredentialChange) -> CredentialView:
    replacement = ProviderChange(version=change.version, api_key=change.api_key, verify=change.verify)
    return CredentialView.of(await change_provider(caller, provider_id, replacement))


async def remove_credential(caller: Caller, provider_id: UUID, version: int) -> None:
    await change_provider(caller, provider_id, ProviderChange(version=version, api_key=None))


async def list_grants(caller: Caller, provider_id: UUID, paging: Paging) -> Page[ProviderGrantView]:
    provider = await access_provider(caller, provider_id, to_change=True)
    found = await page(
        caller.tx, select(ProviderGrant).where(ProviderGrant.provider_id == provider.id), paging
    )
    views = [_grant_view(g, await caller.tx.get_one(Operator, g.operator_id)) for g in found.items]
    return Page(items=views, next_cursor=found.next_cursor)


async def give_provider(caller: Caller, provider_id: UUID, new: NewProviderGrant) -> ProviderGrantView:
    provider = await access_provider(caller, provider_id, to_change=True)
    operator = await operators.named(caller.tx, new.operator)
    if operator is None:
        raise Invalid("operator", "No operator has that name.")
    grant = await caller.tx.insert_new(ProviderGrant(provider_id=provider.id, operator_id=operator.id))
    if grant is None:
        raise Conflict("That operator already has this provider.")
    caller.audit("provider.given", provider, operator=operator.name)
    return _grant_view(grant, operator)


async def take_back_provider(caller: Caller, provider_id: UUID, grant_id: UUID) -> None:
    """Revokes an operator's grant, and deselects the provider in workspaces that had it only that way."""
    provider = await access_provider(caller, provider_id, to_change=True)
    grant = await caller.tx.get(ProviderGrant, grant_id)
    if grant is None or grant.provider_id != provider.id:
        raise NotFound
    await caller.tx.delete(grant)
    await caller.tx.flush()
    for lost in await providers.drop_orphaned_selections(caller.tx, provider):
        audit(caller.tx, caller.operator, "model.deselected", lost, lost.workspace_id, purpose=lost.purpose)
    caller.audit("provider.taken_back", provider, operator_id=grant.operator_id)


def _owns(caller: Caller, provider: Provider) -> bool:
    operator = caller.operator
    return provider.owner_id == operator.id if provider.owner_id else operator.manages_deployment


async def _view(caller: Caller, provider: Provider) -> ProviderView:
    derived = {
        "owned": _owns(caller, provider),
        "in_use": await providers.is_in_use(caller.tx, provider.id),
        "suggested_model": PRESETS[preset_at(provider.base_url)].model,
    }
    return ProviderView.of(provider).model_copy(update=derived)


def _grant_view(grant: ProviderGrant, operator: Operator) -> ProviderGrantView:
    return ProviderGrantView(id=grant.id, operator_id=operator.id, operator=operator.name)
