"""The device flow and token refresh. As on GitHub, their errors come under HTTP 200."""

import secrets
import time
from datetime import timedelta
from urllib.parse import urlencode

from aiohttp import web

from demo.github.accounts import Grant, User
from demo.github.apps import App, DeviceCode
from demo.github.routing import Call, Routes
from demo.github.wire import Json, not_found, now

CODE_SECONDS = 900
REFRESH_SECONDS = 15_897_600

routes = Routes()


def _app(call: Call, client_id: object) -> App:
    if (app := call.github.github_app) and app.client_id == client_id:
        return app
    raise not_found()


def _reply(call: Call, body: Json) -> web.Response:
    if call.request.headers.get("Accept") == "application/json":
        return web.json_response(body)
    return web.Response(text=urlencode(body), content_type="application/x-www-form-urlencoded")


@routes("POST", "/login/device/code")
def create_device_code(call: Call) -> web.Response:
    app = _app(call, call.body.get("client_id"))
    if not app.device_flow_enabled:
        return _reply(call, {"error": "device_flow_disabled"})
    user_code = f"{secrets.token_hex(2)}-{secrets.token_hex(2)}".upper()
    expires_at = now() + timedelta(seconds=CODE_SECONDS)
    code = DeviceCode(secrets.token_hex(20), user_code, expires_at, app.device_interval)
    app.device_codes.append(code)
    shown = {"device_code": code.code, "user_code": user_code, "interval": code.interval}
    where = {"verification_uri": f"{call.github.html_root}/login/device", "expires_in": CODE_SECONDS}
    return _reply(call, shown | where)


@routes("POST", "/login/oauth/access_token")
def create_user_token(call: Call) -> web.Response:
    app = _app(call, call.body.get("client_id"))
    match call.body.get("grant_type"):
        case "urn:ietf:params:oauth:grant-type:device_code":
            return _reply(call, _redeem(app, call.body.get("device_code")))
        case "refresh_token":
            return _reply(call, _refresh(app, call.body.get("refresh_token", "")))
    return _reply(call, {"error": "unsupported_grant_type"})


@routes("DELETE", "/applications/{client_id}/token")
def revoke_user_token(call: Call) -> web.Response:
    app, token = _app(call, call.request.match_info["client_id"]), call.body.get("access_token", "")
    if call.basic_auth != (app.client_id, app.client_secret) or not call.github.grants.pop(token, None):
        raise not_found()
    app.refresh_tokens = {refresh: held for refresh, held in app.refresh_tokens.items() if held != token}
    return web.Response(status=204)


def _redeem(app: App, device_code: object) -> Json:
    if not (code := next((code for code in app.device_codes if code.code == device_code), None)):
        return {"error": "incorrect_device_code"}
    if code.expires_at <= now():
        return {"error": "expired_token"}
    last, code.polled_at = code.polled_at, time.monotonic()
    if last is not None and code.polled_at - last < code.interval:
        code.interval += 5
        return {"error": "slow_down", "interval": code.interval}
    if not code.approved_by:
        return {"error": "access_denied" if code.denied else "authorization_pending"}
    app.device_codes.remove(code)
    return _tokens(app, code.approved_by)


def _refresh(app: App, refresh_token: str) -> Json:
    """A refresh token works once, and takes the old access token with it."""
    if not (old := app.refresh_tokens.pop(refresh_token, None)):
        return {"error": "bad_refresh_token"}
    return _tokens(app, app.github.grants.pop(old).user)


def _tokens(app: App, user: User) -> Json:
    grant = Grant(user, app.permissions, through_app=True)
    token = app.github.add_token(grant, "ghu")
    if app.user_token_seconds is None:
        return {"access_token": token, "token_type": "bearer"}
    grant.expires_at = now() + timedelta(seconds=app.user_token_seconds)
    refresh = f"ghr_{secrets.token_hex(38)}"
    app.refresh_tokens[refresh] = token
    lifetimes = {"expires_in": app.user_token_seconds, "refresh_token_expires_in": REFRESH_SECONDS}
    return {"access_token": token, "token_type": "bearer", "refresh_token": refresh} | lifetimes
