"""The deployment's GitHub App: created from a manifest, or entered by hand and checked with GitHub."""

import json
import secrets
from dataclasses import dataclass
from datetime import timedelta

from pydantic import SecretStr

from activities.access.audit import audit
from activities.access.scopes import Caller, DeploymentScope
from activities.desk import Desk
from activities.repositories.app import load_app
from activities.repositories.errors import problem_of
from infra.db import github_accounts, repositories
from infra.db.database import Tx
from infra.github.apps import AppInfo, as_app, convert_manifest, get_app
from infra.github.webhooks import SUBSCRIBED
from models.failures import CallFailed, Conflict, Invalid, NotFound, Refused, Stale
from models.github.accounts import APP_PERMISSIONS, CI_PERMISSIONS, AppKeys, AppSetup, GitHubApp
from models.github.views import AppEntry, AppSetupView, AppView, NewApp
from models.operators.secrets import digest_of, new_secret
from models.operators.tables import Operator
from models.rows import now

SETUP_PATH = "/github/setup"
_SETUP_LIFETIME = timedelta(hours=1)  # as long as GitHub's own code lasts
_OPTIONAL = {"workflows"}  # only a coding task that changes a workflow file needs it
_ALREADY = "This deployment already has a GitHub App. Remove it first."


@dataclass(frozen=True)
class ManifestForm:
    """GitHub takes a manifest only as a form that a browser posts."""

    action: str
    manifest: str


async def view_app(caller: Caller) -> AppView:
    return AppView.of(await _existing(caller.tx))


async def enter_app(scope: DeploymentScope, entry: AppEntry) -> AppView:
    desk, tx = scope.desk, scope.tx
    old = await load_app(desk, tx)
    if entry.version != (old.row.version if old else 0):
        raise Stale
    given = {name: value.get_secret_value() for name, value in entry if isinstance(value, SecretStr)}
    kept = old.keys.model_dump() if old and old.row.app_id == entry.app_id else {}
    if "private_key" not in kept | given:
        raise Invalid("private_key", "A new App needs its private key.")
    keys = AppKeys.model_validate(kept | given)
    await tx.commit()
    info = await _verify(desk, entry.app_id, keys)
    app = await _save(desk, tx, info, keys, entry.version)
    scope.audit("github_app.entered", app, slug=app.slug, secrets=sorted(given))
    return AppView.of(app)


async def remove_app(scope: DeploymentScope, version: int) -> None:
    """Removes the GitHub App. Its repositories and their policies stay, for another App to take over."""
    app = await _existing(scope.tx, lock=True)
    app.advance(version)
    await scope.tx.delete(app)
    await github_accounts.forget_identities(scope.tx)
    await repositories.mark_installed_stale(scope.tx)
    scope.audit("github_app.removed", app, slug=app.slug)


async def begin_setup(scope: DeploymentScope, new: NewApp, base_url: str) -> AppSetupView:
    """Begins creating the GitHub App from a manifest.

    `base_url` is RepoDesk's address in the operator's browser, to which GitHub sends them back.
    """
    if await github_accounts.app(scope.tx):
        raise Conflict(_ALREADY)
    public_url, state = scope.desk.settings.public_url, new_secret()
    base_url = (public_url or base_url).rstrip("/")
    manifest: dict[str, object] = {
        "name": new.name or f"RepoDesk {secrets.token_hex(3)}",
        "url": base_url,
        "redirect_url": f"{base_url}{SETUP_PATH}/done",
        # Nobody but its owner could sign in to a private App of a personal account.
        "public": new.organization is None if new.public is None else new.public,
        "default_permissions": APP_PERMISSIONS | CI_PERMISSIONS,
    }
    if public_url:
        manifest |= {
            "hook_attributes": {"url": f"{public_url}/webhooks/github"},
            "default_events": SUBSCRIBED,
        }
    setup = AppSetup(
        operator_id=scope.operator.id,
        digest=digest_of(state),
        organization=new.organization,
        manifest=json.dumps(manifest),
        expires_at=now() + _SETUP_LIFETIME,
    )
    await github_accounts.replace_setup(scope.tx, setup)
    scope.audit("github_app.setup_begun", setup, organization=new.organization)
    return AppSetupView(url=f"{base_url}{SETUP_PATH}?state={state}", expires_at=setup.expires_at)


async def manifest_form(desk: Desk, tx: Tx, state: str) -> ManifestForm:
    setup, _ = await _setup(tx, state)
    owner = f"/organizations/{setup.organization}" if setup.organization else ""
    return ManifestForm(f"{desk.github.web_url}{owner}/settings/apps/new?state={state}", setup.manifest)


async def finish_setup(desk: Desk, tx: Tx, state: str, code: str) -> AppView:
    setup, operator = await _setup(tx, state)
    if await github_accounts.app(tx):
        raise Conflict(_ALREADY)
    try:
        created = await convert_manifest(desk.github, code)
    except CallFailed as failure:
        raise problem_of(failure, "The new App's keys could not be fetched, so enter it by hand") from None
    keys = AppKeys(
        private_key=created.pem.get_secret_value(),
        client_secret=created.client_secret.get_secret_value(),
        webhook_secret=created.webhook_secret.get_secret_value() if created.webhook_secret else None,
    )
    app = await _save(desk, tx, created, keys, 0)
    await tx.delete(setup)
    audit(tx, operator, "github_app.created", app, slug=app.slug)
    return AppView.of(app)


async def _verify(desk: Desk, app_id: int, keys: AppKeys) -> AppInfo:
    try:
        info = await get_app(as_app(desk.github, app_id, SecretStr(keys.private_key)))
    except Refused:
        raise Invalid("private_key", f"GitHub does not accept that as the key of App {app_id}.") from None
    lacking = [
        f"{area}: {level}"
        for area, level in APP_PERMISSIONS.items()
        if area not in _OPTIONAL and info.permissions.get(area) not in (level, "write")
    ]
    if lacking:
        raise Invalid("app_id", f"The App lacks these repository permissions: {', '.join(lacking)}.")
    return info


async def _save(desk: Desk, tx: Tx, info: AppInfo, keys: AppKeys, version: int) -> GitHubApp:
    facts = {"app_id": info.id, "slug": info.slug, "client_id": info.client_id, "html_url": info.html_url}
    app = await tx.insert_new(GitHubApp.model_validate(facts | {"version": 0})) or await _existing(
        tx, lock=True
    )
    app.advance(version)
    if app.app_id != info.id:
        await github_accounts.forget_identities(tx)
    await repositories.mark_installed_stale(tx)
    app.sqlmodel_update(facts | {"has_webhook_secret": keys.webhook_secret is not None})
    app.sealed = desk.vault.seal(keys.model_dump_json(), app.place)
    return app


async def _existing(tx: Tx, *, lock: bool = False) -> GitHubApp:
    app = await github_accounts.app(tx)
    if app and lock:
        app = await tx.lock(GitHubApp, app.id)
    if app is None:
        raise NotFound("This deployment has no GitHub App yet.")
    return app


async def _setup(tx: Tx, state: str) -> tuple[AppSetup, Operator]:
    setup = await github_accounts.lock_setup(tx, digest_of(state))
    operator = await tx.get(Operator, setup.operator_id) if setup and setup.expires_at > now() else None
    if setup is None or operator is None or operator.disabled or not operator.manages_deployment:
        raise NotFound("This link was used already or has expired. Begin the set-up again.")
    return setup, operator
