"""Admin operations on a provider's models: discover, test, override and select."""

import asyncio
from uuid import UUID

from sqlmodel import col, select

from activities.access.scopes import Caller, Scope
from activities.conditions.reports import clear
from activities.providers.admin import access_provider
from activities.providers.directory import endpoint_of, figures_of, keep_models, list_models, note_fault
from activities.providers.selection import context_window
from activities.providers.texts import RAISE_WINDOW, explain, small_window
from infra.db import providers
from infra.db.database import Tx
from infra.db.paging import page
from models.conditions import ConditionKind
from models.effects import Effect, EffectKind, Intent, Succeeded
from models.failures import CallFailed, Conflict, NotFound, Problem, Uncertain
from models.providers.completions import Completion, ModelCause, Prompt, Turn
from models.providers.prices import Facts
from models.providers.tables import Provider, ProviderModel, Purpose, Selection
from models.providers.views import (
    Discovered,
    ModelView,
    Override,
    SelectionChange,
    SelectionView,
    Trial,
    TrialResult,
)
from models.resources import Page, Paging
from models.rows import new_id

_TRIAL_SECONDS = 60


async def discover_models(caller: Caller, provider_id: UUID) -> Discovered:
    provider = await access_provider(caller, provider_id, to_change=True)
    await caller.tx.commit()
    try:
        stated = await list_models(caller.desk, provider)
    except CallFailed as failure:
        raise Problem(explain(failure.cause)) from None
    await keep_models(caller.tx, provider, stated)
    caller.audit("provider.discovered", provider, models=len(stated))
    return Discovered(models=len(stated), priced_by_provider=sum(bool(f.prices) for f in stated.values()))


async def try_model(caller: Caller, provider_id: UUID, trial: Trial) -> TrialResult:
    """One call of a few tokens, at the expense of the provider's owner and of no workspace."""
    desk, provider = caller.desk, await access_provider(caller, provider_id)
    figures = figures_of(provider, trial.model, await _known(caller.tx, provider, trial.model))
    endpoint = endpoint_of(desk, provider)
    caller.audit("provider.tested", provider, model=trial.model)
    await caller.tx.commit()
    prompt = Prompt(model=trial.model, turns=(Turn(role="user", text="Say OK."),), max_output_tokens=16)

    async def call() -> Completion:
        try:
            return await asyncio.wait_for(desk.models.complete(endpoint, prompt), _TRIAL_SECONDS)
        except TimeoutError:
            raise Uncertain(ModelCause.TIMEOUT) from None

    async def keep_nothing(tx: Tx, effect: Effect) -> None:
        await desk.ledger.forget(tx, effect.subject_id)

    intent = Intent(f"trial:{new_id()}", EffectKind.MODEL_CALL, Completion, None, provider.id)
    outcome = await desk.ledger.perform(intent, call, admit=keep_nothing)
    async with desk.db.transaction() as tx:
        await note_fault(tx, provider.id, provider.fault, outcome)
    if not isinstance(outcome, Succeeded):
        return TrialResult(ok=False, cause=outcome.cause, detail=explain(outcome.cause))
    window = await context_window(desk.models, endpoint, trial.model, figures.facts.context_window)
    advice = f" {small} {RAISE_WINDOW}" if (small := small_window(trial.model, window)) else ""
    return TrialResult(ok=True, detail=f"The model answered.{advice}")


async def list_offered(
    caller: Caller, provider_id: UUID, paging: Paging, search: str = ""
) -> Page[ModelView]:
    provider = await access_provider(caller, provider_id)
    matches = col(ProviderModel.model).icontains(search.strip(), autoescape=True)
    query = select(ProviderModel).where(ProviderModel.provider_id == provider.id, matches)
    return (await page(caller.tx, query, paging)).map(lambda known: _model_view(provider, known))


async def show_model(caller: Caller, provider_id: UUID, model: str) -> ModelView:
    provider = await access_provider(caller, provider_id)
    return _model_view(provider, await _known(caller.tx, provider, model))


async def override_model(caller: Caller, provider_id: UUID, model: str, override: Override) -> ModelView:
    provider = await access_provider(caller, provider_id, to_change=True)
    known = await _known(caller.tx, provider, model)
    known.advance(override.version)
    facts = Facts.model_validate(override.model_dump(exclude={"version"}))
    known.override = None if facts == Facts() else facts
    caller.tx.add(known)
    for workspace_id in await providers.workspaces_using(caller.tx, provider.id):
        await clear(caller.tx, ConditionKind.BUDGET, workspace_id)
    caller.audit("model.overridden", provider, model=known.model, override=known.override)
    return _model_view(provider, known)


async def list_selections(scope: Scope, paging: Paging) -> Page[SelectionView]:
    found = await scope.page(Selection, paging)
    views = [await _selection_view(scope.tx, selection) for selection in found.items]
    return Page(items=views, next_cursor=found.next_cursor)


async def show_selection(scope: Scope, purpose: Purpose) -> SelectionView:
    selection = await providers.selection(scope.tx, scope.workspace.id, purpose)
    if selection is None:
        raise NotFound(f"No model is selected for {purpose}.")
    return await _selection_view(scope.tx, selection)


async def select_model(scope: Scope, purpose: Purpose, change: SelectionChange) -> SelectionView:
    await scope.tx.lock(Provider, change.provider_id)  # so that it is not taken back meanwhile
    provider = await access_provider(scope, change.provider_id)
    selection = await _changeable(scope, purpose) or Selection(
        workspace_id=scope.workspace.id, purpose=purpose, provider_id=provider.id, model="", version=0
    )
    selection.advance(change.version)
    selection.provider_id, selection.model, selection.thinking = provider.id, change.model, change.thinking
    scope.tx.add(selection)
    await clear(scope.tx, ConditionKind.BUDGET, scope.workspace.id)
    scope.audit("model.selected", selection, purpose=purpose, **change.model_dump(exclude={"version"}))
    return await _selection_view(scope.tx, selection)


async def deselect_model(scope: Scope, purpose: Purpose, version: int) -> None:
    selection = await _changeable(scope, purpose)
    if selection is None:
        raise NotFound(f"No model is selected for {purpose}.")
    selection.advance(version)
    await scope.tx.delete(selection)
    scope.audit("model.deselected", selection, purpose=purpose)


async def _changeable(scope: Scope, purpose: Purpose) -> Selection | None:
    await scope.lock_workspace()
    selection = await providers.selection(scope.tx, scope.workspace.id, purpose)
    if selection and selection.from_settings:
        first = "ANTHROPIC_MODEL" if scope.desk.settings.uses_anthropic else "OPENAI_MODEL"
        setting = "FALLBACK_MODEL" if purpose.is_fallback else first
        raise Conflict(f"{setting} selects this model. Change it, then restart.")
    return selection


async def _known(tx: Tx, provider: Provider, model: str) -> ProviderModel:
    known = await providers.model_of(tx, provider.id, model.strip())
    return known or ProviderModel(provider_id=provider.id, model=model.strip())


def _model_view(provider: Provider, known: ProviderModel) -> ModelView:
    return ModelView(
        model=known.model,
        version=known.version,
        listed=known.stated is not None,
        figures=figures_of(provider, known.model, known),
        override=known.override,
    )


async def _selection_view(tx: Tx, selection: Selection) -> SelectionView:
    provider = await tx.get_one(Provider, selection.provider_id)
    known = await providers.model_of(tx, provider.id, selection.model)
    figures = figures_of(provider, selection.model, known, selection.limits)
    return SelectionView.model_validate(dict(selection) | {"provider": provider.name, "figures": figures})
