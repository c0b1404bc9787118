"""An operator's own account: signing in and out, the password, tokens and sessions."""

from uuid import UUID

from fastapi import APIRouter, Request, Response

from activities.operators import sessions, tokens
from api.cookies import Visiting, set_session_cookie
from api.dependencies import SESSION_COOKIE, CurrentDesk, Paged, SignedIn
from models.operators.secrets import csrf_token
from models.operators.tables import CredentialKind
from models.operators.views import (
    Claim,
    CredentialSummary,
    IssuedToken,
    NewToken,
    OperatorView,
    PasswordChange,
    SessionView,
    SignIn,
)
from models.resources import Page

router = APIRouter(tags=["account"])
public_router = APIRouter(tags=["account"])


@public_router.post("/session", status_code=201)
async def sign_in(desk: CurrentDesk, visitor: Visiting, typed: SignIn, response: Response) -> SessionView:
    session = await sessions.sign_in(desk.db, visitor, typed)
    set_session_cookie(response, desk, session)
    return session.view


@public_router.post("/claim", status_code=201)
async def claim_account(
    desk: CurrentDesk, visitor: Visiting, claim: Claim, response: Response
) -> SessionView:
    """Uses a claim or recovery link: sets the password and signs in."""
    session = await sessions.claim_account(desk.db, visitor, claim)
    set_session_cookie(response, desk, session)
    return session.view


@router.get("/session")
async def read_session(caller: SignedIn, request: Request) -> SessionView:
    by_cookie = caller.proof.kind is CredentialKind.SESSION
    return SessionView(
        operator=OperatorView.of(caller.operator),
        csrf_token=csrf_token(request.cookies[SESSION_COOKIE]) if by_cookie else None,
        expires_at=caller.proof.expires_at,
    )


@router.delete("/session", status_code=204)
async def sign_out(caller: SignedIn, response: Response) -> None:
    """Ends the session or token that makes this call."""
    await sessions.sign_out(caller)
    response.delete_cookie(SESSION_COOKIE)


@router.get("/operator")
async def read_account(caller: SignedIn) -> OperatorView:
    return OperatorView.of(caller.operator)


@router.put("/operator/password")
async def change_password(caller: SignedIn, visitor: Visiting, change: PasswordChange) -> OperatorView:
    return await sessions.change_password(caller, visitor, change)


@router.get("/operator/tokens")
async def list_tokens(caller: SignedIn, paging: Paged) -> Page[CredentialSummary]:
    return await tokens.list_credentials(caller, CredentialKind.TOKEN, paging)


@router.post("/operator/tokens", status_code=201)
async def create_token(caller: SignedIn, new: NewToken) -> IssuedToken:
    return await tokens.create_token(caller, new)


@router.delete("/operator/tokens/{token_id}", status_code=204)
async def revoke_token(caller: SignedIn, token_id: UUID) -> None:
    await tokens.revoke_credential(caller, CredentialKind.TOKEN, token_id)


@router.get("/operator/sessions")
async def list_sessions(caller: SignedIn, paging: Paged) -> Page[CredentialSummary]:
    return await tokens.list_credentials(caller, CredentialKind.SESSION, paging)


@router.delete("/operator/sessions/{session_id}", status_code=204)
async def revoke_session(caller: SignedIn, session_id: UUID) -> None:
    await tokens.revoke_credential(caller, CredentialKind.SESSION, session_id)
