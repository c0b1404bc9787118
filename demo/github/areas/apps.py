"""Creating the App from a manifest, and its installations and their tokens."""

import json
import secrets
from datetime import timedelta

from aiohttp import web
from yarl import URL

from demo.github.accounts import LEVELS, Grant
from demo.github.apps import Installation
from demo.github.repository import Repository
from demo.github.routing import NUMBER, REPO, Call, Routes
from demo.github.wire import ApiError, not_found, now, stamp

APP_NAME_LIMIT = 34

routes = Routes()


@routes("POST", "/settings/apps/new")
@routes("POST", "/organizations/{organization}/settings/apps/new")
async def register_manifest(call: Call) -> web.Response:
    """Stands for the page on which a person confirms the new App."""
    manifest = json.loads(str((await call.request.post())["manifest"]))
    hook = manifest.get("hook_attributes")
    if not manifest.get("url") or (hook is not None and not hook.get("url")):
        raise ApiError(422, "Invalid GitHub App configuration: url wasn't supplied")
    if manifest.get("default_events") and not hook:
        raise ApiError(422, "Invalid GitHub App configuration: Hook url cannot be blank")
    if len(manifest["name"]) > APP_NAME_LIMIT:
        raise ApiError(422, f"Name cannot be longer than {APP_NAME_LIMIT} characters")
    code = secrets.token_hex(20)
    call.github.manifests[code] = manifest
    raise web.HTTPFound(URL(manifest["redirect_url"]).update_query(code=code, state=call.query("state")))


@routes("POST", "/app-manifests/{code}/conversions")
def convert_manifest(call: Call) -> web.Response:
    if not (manifest := call.github.manifests.pop(call.request.match_info["code"], None)):
        raise not_found()
    app = call.github.create_app(manifest["name"].lower().replace(" ", "-"), manifest["default_permissions"])
    app.events, app.device_flow_enabled = manifest.get("default_events", []), False
    hook = manifest.get("hook_attributes")
    app.webhook_url = hook["url"] if hook and hook.get("active", True) else None
    keys = {"pem": app.private_key, "client_secret": app.client_secret}
    return call.reply(app.json() | keys | {"webhook_secret": app.webhook_secret if hook else None}, 201)


@routes("GET", "/app")
def get_app(call: Call) -> web.Response:
    return call.reply(call.app.json())


@routes("GET", "/app/installations")
def list_installations(call: Call) -> web.Response:
    return call.page(call.app.installations, Installation.json)


@routes("GET", REPO + "/installation")
def get_repository_installation(call: Call) -> web.Response:
    app, where = call.app, call.request.match_info
    repo = call.github.find_repository(f"{where['owner']}/{where['name']}")
    for installation in app.installations:
        if repo in installation.repositories:
            return call.reply(installation.json())
    raise not_found()


def _installation(call: Call) -> Installation:
    for installation in call.app.installations:
        if installation.id == call.number():
            return installation
    raise not_found()


@routes("GET", f"/app/installations/{NUMBER}")
def get_installation(call: Call) -> web.Response:
    return call.reply(_installation(call).json())


@routes("POST", f"/app/installations/{NUMBER}/access_tokens")
def create_installation_token(call: Call) -> web.Response:
    app, installation = call.app, _installation(call)
    if installation.suspended:
        raise ApiError(403, "This installation has been suspended")
    accepted = installation.permissions
    permissions = call.body.get("permissions") or accepted
    if any(LEVELS[level] > LEVELS[accepted.get(area, "none")] for area, level in permissions.items()):
        raise ApiError(422, "The permissions requested are not granted to this installation.")
    ids = call.body.get("repository_ids", [])
    repositories = [repo for repo in installation.repositories if repo.id in ids]
    if len(repositories) != len(ids):
        raise ApiError(422, "There is at least one repository that is not accessible to the installation.")
    expires_at = now() + timedelta(hours=1)
    grant = Grant(app.bot, permissions, repositories or None, installation, expires_at=expires_at)
    token = call.github.add_token(grant, "ghs")
    return call.reply({"token": token, "expires_at": stamp(expires_at), "permissions": permissions}, 201)


@routes("GET", "/installation/repositories")
def list_installation_repositories(call: Call) -> web.Response:
    if not (installation := call.grant.installation):
        raise ApiError(403, "You must authenticate with an installation access token")
    return call.page(
        call.grant.repositories or installation.repositories, Repository.json, key="repositories"
    )


def _authorized(call: Call) -> list[Installation]:
    if not (call.grant.through_app and call.github.github_app):
        raise ApiError(403, "You must authenticate with an access token authorized to a GitHub App")
    return call.github.github_app.installations


def _shared(call: Call, installation: Installation) -> list[Repository]:
    """Only repositories on which the person has a role of their own, public ones too."""
    return [repo for repo in installation.repositories if call.login in repo.collaborators]


@routes("GET", "/user/installations")
def list_user_installations(call: Call) -> web.Response:
    installations = [installation for installation in _authorized(call) if _shared(call, installation)]
    return call.page(installations, Installation.json, key="installations")


@routes("GET", f"/user/installations/{NUMBER}/repositories")
def list_user_repositories(call: Call) -> web.Response:
    for installation in _authorized(call):
        if installation.id == call.number():
            return call.page(
                _shared(call, installation), lambda repo: repo.json_for(call.grant), key="repositories"
            )
    raise not_found()
