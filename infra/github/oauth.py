"""Signing a person in by the device flow. GitHub reports this flow's errors under HTTP 200."""

import base64
from typing import TypeVar

from pydantic import SecretStr

from infra.github.client import GitHub, Written
from infra.github.repositories import segment
from models.failures import Refused
from models.frozen import Frozen
from models.github.types import GitHubCause

T = TypeVar("T")

_REFUSALS = {
    "device_flow_disabled": GitHubCause.DEVICE_FLOW_OFF,
    "access_denied": GitHubCause.SIGN_IN_DENIED,
    "expired_token": GitHubCause.SIGN_IN_EXPIRED,
    "incorrect_device_code": GitHubCause.SIGN_IN_EXPIRED,
    "bad_refresh_token": GitHubCause.SIGN_IN_EXPIRED,
}


class DeviceCode(Frozen):
    device_code: SecretStr
    user_code: str
    verification_uri: str
    expires_in: int
    interval: int


class UserTokens(Frozen):
    """An App that has turned expiry off gives neither a lifetime nor a refresh token."""

    access_token: SecretStr
    expires_in: int | None = None
    refresh_token: SecretStr | None = None


class Pending(Frozen):
    """The person has not entered the code yet. `interval` is set when GitHub wants to be asked less often."""

    interval: int | None = None


class _Error(Frozen):
    error: str | None = None


async def request_device_code(github: GitHub, client_id: str) -> DeviceCode:
    reply = await _post(github, "/login/device/code", {"client_id": client_id}, repeatable=True)
    return _result(reply, DeviceCode)


async def redeem_device_code(github: GitHub, client_id: str, device_code: SecretStr) -> UserTokens | Pending:
    grant = {"grant_type": "urn:ietf:params:oauth:grant-type:device_code", "client_id": client_id}
    reply = await _post(
        github, "/login/oauth/access_token", grant | {"device_code": device_code.get_secret_value()}
    )
    if reply.parse(_Error).error in ("authorization_pending", "slow_down"):
        return reply.parse(Pending)
    return _result(reply, UserTokens)


async def refresh_tokens(github: GitHub, client_id: str, refresh_token: SecretStr) -> UserTokens:
    """Spends the refresh token. One that came from the device flow needs no client secret."""
    grant = {
        "grant_type": "refresh_token",
        "client_id": client_id,
        "refresh_token": refresh_token.get_secret_value(),
    }
    return _result(await _post(github, "/login/oauth/access_token", grant), UserTokens)


async def revoke_token(github: GitHub, client_id: str, client_secret: SecretStr, token: SecretStr) -> None:
    basic = base64.b64encode(f"{client_id}:{client_secret.get_secret_value()}".encode()).decode()
    url = f"{github.api_url}/applications/{segment(client_id)}/token"
    body = {"access_token": token.get_secret_value()}
    await github.transport.send("DELETE", url, {"Authorization": f"Basic {basic}"}, body, repeatable=True)


async def _post(github: GitHub, path: str, body: dict[str, str], *, repeatable: bool = False) -> Written:
    headers = {"Accept": "application/json"}
    reply = await github.transport.send("POST", github.web_url + path, headers, body, repeatable=repeatable)
    return Written(reply, repeatable)


def _result(reply: Written, shape: type[T]) -> T:
    if error := reply.parse(_Error).error:
        raise Refused(_REFUSALS.get(error, GitHubCause.BAD_TOKEN))
    return reply.parse(shape)
