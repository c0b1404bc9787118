"""The demo's sign-in link for the panel. It is a server of its own, so the product has no such route."""

import contextlib
import secrets
from collections.abc import AsyncIterator
from typing import NoReturn

from aiohttp import web

from activities.desk import Desk
from activities.operators.bootstrap import first_operator
from activities.operators.credentials import issue
from activities.operators.sessions import SESSION_LASTS
from api.dependencies import SESSION_COOKIE
from models.operators.tables import CredentialKind


@contextlib.asynccontextmanager
async def serve_demo_login(desk: Desk) -> AsyncIterator[str]:
    """Yields the link. A cookie belongs to a host whatever the port, so the panel gets the one set here."""

    async def enter(_: web.Request) -> NoReturn:
        async with desk.db.transaction() as tx:
            session = await issue(
                tx, await first_operator(tx), CredentialKind.SESSION, SESSION_LASTS, "The demo's link"
            )
        onward = web.HTTPSeeOther(f"{desk.settings.base_url}/admin")
        onward.set_cookie(SESSION_COOKIE, session.secret, httponly=True, samesite="Lax")
        raise onward

    app, path = web.Application(), f"/{secrets.token_urlsafe(16)}"
    app.router.add_get(path, enter)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}{path}"
    finally:
        await runner.cleanup()
