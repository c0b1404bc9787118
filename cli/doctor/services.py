"""Checks the model providers by their lists of models, which cost nothing, and GitHub by reading."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass

from pydantic import SecretStr

from activities.providers.directory import endpoint_in
from activities.providers.selection import context_window
from activities.providers.settings import ProviderSettings
from activities.providers.texts import RAISE_WINDOW, small_window
from activities.repositories.errors import explain
from activities.repositories.permissions import missing_from_app, missing_from_token
from cli.doctor.findings import Finding, failed, ok, skipped, warning
from cli.doctor.installation import Installation
from infra.github.apps import as_app, get_app, get_installation_of
from infra.github.client import GitHub, GitHubSession
from infra.github.repositories import UserRepository, repository_path
from infra.llm.client import ModelClient
from infra.llm.discovery import discover
from models.failures import CallFailed, Refused
from models.github.accounts import APP_PERMISSIONS, AppKeys, GitHubApp, GitHubToken
from models.github.types import GitHubCause
from models.github.views import MissingPermission
from models.providers.completions import BUSY_CAUSES, Endpoint, ModelCause
from models.providers.tables import Provider, Selection
from models.repositories import Repository

_AT_ONCE = 4


async def providers(patient: Installation) -> AsyncIterator[Finding]:
    in_use = await _providers_in_use(patient)
    if patient.hides_secrets:
        yield patient.unchecked("provider", "Stored providers")
    elif not in_use:
        fix = f"Set OPENAI_API_KEY and OPENAI_MODEL, or open {patient.settings.base_url}/admin."
        yield warning("provider", "No model is chosen, so the assistant cannot answer.", fix)
    async with ModelClient() as client:
        for finding in await asyncio.gather(*(_provider(client, each) for each in in_use)):
            yield finding


@dataclass(frozen=True)
class _ProviderInUse:
    name: str
    endpoint: Endpoint
    models: set[str]
    prefix: str = "OPENAI"  # of the settings that define it


async def _providers_in_use(patient: Installation) -> list[_ProviderInUse]:
    settings, own, found = patient.settings, ProviderSettings.load(), []
    if settings.chat_model:
        prefix = "ANTHROPIC" if settings.uses_anthropic else "OPENAI"
        name = f"The provider in the {prefix}_ settings"
        found.append(_ProviderInUse(name, endpoint_in(settings), {settings.chat_model}, prefix))
    if own.fallback_model and (endpoint := own.fallback_endpoint(settings)):
        found.append(_ProviderInUse("The fallback's provider", endpoint, {own.fallback_model}, "FALLBACK"))
    selections = await patient.rows(Selection)
    for provider in await patient.sealed_rows(Provider):
        models = {chosen.model for chosen in selections if chosen.provider_id == provider.id}
        if models and not provider.from_settings:
            key = patient.secret(provider.sealed_key, provider.key_place)
            endpoint = Endpoint(base_url=provider.base_url, api_key=key, api=provider.api)
            found.append(_ProviderInUse(provider.name, endpoint, models))
    return found


async def _provider(client: ModelClient, provider: _ProviderInUse) -> Finding:
    name, endpoint, prefix = provider.name, provider.endpoint, provider.prefix
    try:
        listed = await discover(client.http, endpoint)
    except CallFailed as failure:
        if failure.cause == ModelCause.BAD_KEY:
            return failed("provider", f"{name} refuses the key.", f"Enter a valid one ({prefix}_API_KEY).")
        if failure.cause in BUSY_CAUSES:
            return warning("provider", f"{name} is busy, so it was not checked.", "Try again later.")
        fix = f"Check its address ({prefix}_BASE_URL), which usually ends in /v1, and the connection."
        return failed("provider", f"{name} gives no list of models ({failure.cause}).", fix)
    missing = []
    for model in sorted(provider.models):
        facts = listed.get(model.removeprefix("models/")) or listed.get(f"{model}:latest")
        window = await context_window(client, endpoint, model, facts.context_window if facts else None)
        if small := small_window(model, window):
            return warning("provider", small, RAISE_WINDOW)
        missing += [] if facts else [model]
    if missing:
        fix = f"Unless it is an alias, choose one that it lists, such as {', '.join(sorted(listed)[:3])}."
        return warning("provider", f"{name} does not list {', '.join(missing)}.", fix)
    return ok("provider", f"{name} lists {', '.join(sorted(provider.models))}.")


async def github(patient: Installation) -> AsyncIterator[Finding]:
    settings, client = patient.settings, GitHub(patient.settings.github_api_url)
    repositories, turns = await patient.rows(Repository), asyncio.Semaphore(_AT_ONCE)
    tokens = {row.workspace_id: row for row in await patient.sealed_rows(GitHubToken)}
    shared = [(name, settings.github_token) for name in settings.github_repos]
    for repository in repositories:
        token = tokens.get(repository.workspace_id)
        if token and not (repository.from_settings or repository.installation_id):
            shared.append((repository.full_name, patient.secret(token.sealed, token.place)))

    async def through_token(name: str, token: SecretStr | None) -> Finding:
        async with turns:
            return await _token_rights(client.using(token), name)

    try:
        findings = await asyncio.gather(*(through_token(*each) for each in dict.fromkeys(shared)))
        for app in await patient.sealed_rows(GitHubApp):
            keys = AppKeys.model_validate_json(patient.vault.open(app.sealed, app.place))
            installed = sorted({row.full_name for row in repositories if row.installation_id})
            findings += await _app_rights(as_app(client, app.app_id, SecretStr(keys.private_key)), installed)
    finally:
        await client.close()
    if patient.hides_secrets:
        findings.append(patient.unchecked("github", "Stored tokens and the App"))
    for finding in findings or [skipped("github", "No repository is connected.")]:
        yield finding


async def _token_rights(session: GitHubSession, name: str) -> Finding:
    try:
        standing = await session.get(repository_path(name), UserRepository, follow=True)
        missing = await missing_from_token(session, standing)
    except CallFailed as failure:
        fix = "Check the repository's name, and that the token is current and covers it."
        return failed("github", f"{name}: {explain(failure.cause)}.", fix)
    if lacking := [each.name for each in missing if each.area in APP_PERMISSIONS]:
        return failed("github", f"{name}: the token cannot read {', '.join(lacking)}.", _grant(missing))
    if missing:
        return warning("github", f"{name} can be read, but not all of its CI.", _grant(missing))
    if not standing.permissions.push:
        fix = "For coding tasks, use a token of someone who can push."
        return warning("github", f"{name} can be read, but not pushed to.", fix)
    return ok("github", f"{name} can be read, and the token's owner can push.")


def _grant(missing: list[MissingPermission]) -> str:
    return f"Grant {'; '.join(each.advice for each in missing)}."


async def _app_rights(app: GitHubSession, installed: list[str]) -> list[Finding]:
    try:
        info = await get_app(app)
    except CallFailed as failure:
        return [failed("github", f"The App: {explain(failure.cause)}.", "Check its key, and the clock.")]
    findings = [ok("github", f"GitHub knows the App {info.slug}.")]
    for area, level in APP_PERMISSIONS.items():
        if info.permissions.get(area) not in (level, "write"):
            report = warning if area == "workflows" else failed
            findings.append(report("github", f"The App lacks {area}: {level}.", "Grant it in its settings."))
    unasked = missing_from_app(info.permissions)
    if for_ci := [each for each in unasked if each.area not in APP_PERMISSIONS]:
        findings.append(warning("github", "The App cannot use all of CI.", _grant(for_ci)))
    for name in installed:
        try:
            installation = await get_installation_of(app, name)
            if installation.suspended_at:
                raise Refused(GitHubCause.NOT_INSTALLED)
            if pending := [
                each for each in missing_from_app(installation.permissions) if each not in unasked
            ]:
                text = f"{name}: its installation has not accepted the App's new permissions."
                findings.append(warning("github", text, _grant(pending)))
        except Refused:
            fix = f"Install or unsuspend it at {info.html_url}, or disconnect the repository."
            findings.append(failed("github", f"{name}: {explain(GitHubCause.NOT_INSTALLED)}.", fix))
        except CallFailed as failure:
            return [*findings, failed("github", f"{name}: {explain(failure.cause)}.", "Try again later.")]
    return findings
