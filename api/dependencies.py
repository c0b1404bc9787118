"""How a route gets the running installation, and the operator who is calling with what they may reach."""

import secrets
from collections.abc import AsyncIterator
from typing import Annotated
from urllib.parse import urlsplit
from uuid import UUID

from fastapi import Depends, Path, Query, Request
from fastapi.security import APIKeyCookie, HTTPAuthorizationCredentials, HTTPBearer

from activities.access.scopes import Caller, DeploymentScope, Scope, access_deployment, access_workspace
from activities.desk import Desk
from activities.operators.credentials import recognize
from infra.db.database import Tx
from models.failures import Forbidden, Unauthenticated
from models.operators.secrets import csrf_token
from models.operators.tables import CredentialKind
from models.resources import Paging

SESSION_COOKIE = "repodesk_session"

_bearer = HTTPBearer(auto_error=False, scheme_name="token", description="From `repodesk token create`.")
_cookie = APIKeyCookie(name=SESSION_COOKIE, auto_error=False, scheme_name="session")


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


CurrentDesk = Annotated[Desk, Depends(_desk)]


async def _transaction(desk: CurrentDesk) -> AsyncIterator[Tx]:
    async with desk.db.transaction() as tx:
        yield tx


# It commits before the response leaves, so a success that was reported is durable.
Transaction = Annotated[Tx, Depends(_transaction, scope="function")]


def check_origin(request: Request, desk: Desk) -> None:
    own = urlsplit(desk.settings.public_url or str(request.base_url))
    if request.headers.get("origin") != f"{own.scheme}://{own.netloc}":
        raise Forbidden(
            "This request did not come from RepoDesk's own pages. "
            "Behind a proxy, PUBLIC_URL must be the address that the browser shows."
        )


async def _check_csrf(request: Request, session_secret: str) -> None:
    sent = request.headers.get("x-csrf-token") or str((await request.form()).get("csrf_token", ""))
    if not secrets.compare_digest(sent.encode(errors="replace"), csrf_token(session_secret).encode()):
        raise Forbidden("The CSRF token is missing or belongs to another session. Reload the page.")


async def authenticate(
    request: Request,
    desk: CurrentDesk,
    tx: Transaction,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
    cookie: Annotated[str | None, Depends(_cookie)],
) -> Caller:
    kind, secret = (CredentialKind.TOKEN, bearer.credentials) if bearer else (CredentialKind.SESSION, cookie)
    if not secret:
        raise Unauthenticated("Sign in, or send a token from `repodesk token create` as a bearer token.")
    found = await recognize(tx, kind, secret)
    if found is None:
        raise Unauthenticated(f"This {kind} is unknown, expired or revoked.")
    if kind is CredentialKind.SESSION and request.method not in ("GET", "HEAD"):
        check_origin(request, desk)
        await _check_csrf(request, secret)
    return Caller(desk, tx, *found)


SignedIn = Annotated[Caller, Depends(authenticate)]


async def _deployment(caller: SignedIn) -> DeploymentScope:
    return access_deployment(caller)


async def _workspace(
    caller: SignedIn, workspace_id: Annotated[str, Path(description="A workspace's id or slug.")]
) -> Scope:
    return await access_workspace(caller, workspace_id)


async def _paging(cursor: UUID | None = None, limit: Annotated[int, Query(ge=1, le=200)] = 50) -> Paging:
    return Paging(cursor=cursor, limit=limit)


InDeployment = Annotated[DeploymentScope, Depends(_deployment)]
InWorkspace = Annotated[Scope, Depends(_workspace)]
Paged = Annotated[Paging, Depends(_paging)]
ReadVersion = Annotated[int, Query(ge=0, lt=2**31, description="The version that you read.")]
