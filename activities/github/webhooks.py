"""Receives a signed webhook. It is stored once, with all that it causes, before GitHub is answered."""

from pydantic import SecretStr

from activities.desk import Desk
from activities.github.events import start_processing, store
from activities.github.listener import discover_listeners
from activities.repositories.app import load_app
from activities.repositories.identities import start_sync
from infra.db import github_accounts, repositories
from infra.db.database import Tx
from infra.github.webhooks import Envelope, has_valid_signature, read_delivery
from models.github.accounts import GitHubIdentity
from models.github.events import Event
from models.repositories import WebhookDelivery

_ABOUT_REPOSITORIES = ("installation", "installation_repositories", "installation_target", "repository")


async def is_from_github(desk: Desk, body: bytes, signature: str) -> bool:
    async with desk.db.transaction() as tx:
        app = await load_app(desk, tx)
    secret = app.keys.webhook_secret if app else None
    return bool(secret) and has_valid_signature(SecretStr(secret or ""), body, signature)


async def receive(desk: Desk, name: str, delivery_id: str, body: bytes) -> None:
    """Calls nothing outside, since GitHub waits only ten seconds. Raises ValueError for a malformed body."""
    envelope, event = read_delivery(name, body)
    async with desk.db.transaction() as tx:
        if not await tx.insert_new(WebhookDelivery(delivery_id=delivery_id, event=name)):
            return
        if event:
            await _pass_on(desk, tx, envelope, event)
        elif name in _ABOUT_REPOSITORIES:
            await _look_again(desk, tx, name, envelope)
        elif name == "github_app_authorization" and (identity := await _sender(tx, envelope)):
            # They may have connected again since, so GitHub is asked whether their token still works.
            await start_sync(desk, tx, identity)


async def _pass_on(desk: Desk, tx: Tx, envelope: Envelope, event: Event) -> None:
    if envelope.installation and envelope.repository:
        listeners = desk.shared(discover_listeners)
        events = [(name, event) for name, listener in listeners.items() if type(event) in listener.kinds]
        for repository in await repositories.installed_as(
            tx, envelope.installation.id, envelope.repository.id
        ):
            await store(desk, tx, repository, events)


async def _look_again(desk: Desk, tx: Tx, name: str, envelope: Envelope) -> None:
    added = envelope.repositories if envelope.action == "created" else envelope.repositories_added
    # The identity is locked before the repositories, in the order that its sync takes them.
    if added and (installer := await _sender(tx, envelope)):
        installer.installed_ids = sorted({*installer.installed_ids, *(found.id for found in added)})
        await start_sync(desk, tx, installer)
    named = [*added, *envelope.repositories_removed, *filter(None, [envelope.repository])]
    is_about_all = name in ("installation", "installation_target") or not named
    installation_id = envelope.installation.id if envelope.installation and is_about_all else None
    for repository in await repositories.mark_stale(tx, [found.id for found in named], installation_id):
        await start_processing(desk, tx, repository)


async def _sender(tx: Tx, envelope: Envelope) -> GitHubIdentity | None:
    identity = await github_accounts.identity_behind(tx, envelope.sender.id)
    return await tx.lock(GitHubIdentity, identity.id) if identity else None
