"""The session cookie: scripts cannot read it, and no other site's form carries it."""

from typing import Annotated

from fastapi import Depends, Request, Response

from activities.desk import Desk
from activities.operators.sessions import SESSION_LASTS, Session, Visitor
from api.dependencies import SESSION_COOKIE, CurrentDesk, check_origin


async def _visitor(request: Request, desk: CurrentDesk) -> Visitor:
    if "origin" in request.headers:  # a browser always sends it with a form; a script need not
        check_origin(request, desk)
    return Visitor(request.client.host if request.client else "", request.headers.get("user-agent", ""))


Visiting = Annotated[Visitor, Depends(_visitor)]


def set_session_cookie(response: Response, desk: Desk, session: Session) -> None:
    response.set_cookie(
        SESSION_COOKIE,
        session.secret,
        max_age=int(SESSION_LASTS.total_seconds()),
        secure=desk.settings.base_url.startswith("https:"),
        httponly=True,
        samesite="lax",  # GitHub sends the browser back here with a link
    )
