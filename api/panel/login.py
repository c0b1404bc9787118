"""The sign-in and claim pages. Opening a claim link uses nothing up, so a link preview does no harm."""

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import FormData

from activities.operators.sessions import access_claim
from api.panel.context import HOME, within_panel
from api.panel.errors import summary
from api.panel.forms import Control, Kind, blame, take
from api.panel.render import render
from api.panel.rest import Refusal, Rest
from models.failures import NotFound
from models.operators.views import NAME_RULE, SHORTEST_PASSWORD

_RULES = {"name": f"Use {NAME_RULE}", "password": f"Use {SHORTEST_PASSWORD} to 1,024 characters"}
_GONE = "It was used, or it has expired. For a new one, run “repodesk operator recover” on the server."


def _control(name: str, kind: Kind, complete: str, hint: str = "") -> Control:
    return Control(name, kind, {"autocomplete": complete, "description": hint}, required=True)


async def sign_in(request: Request, rest: Rest, typed: FormData | None) -> Response:
    controls = [
        _control("name", Kind.TEXT, "username"),
        _control("password", Kind.SECRET, "current-password"),
    ]
    page = {"title": "Sign in", "controls": controls, "button": "Sign in", "is_sign_in": True}
    if typed is None:
        return render("entry.html", **page, is_linked="linked" in request.query_params)
    try:
        await rest.send("POST", "/session", {"name": "", "password": ""} | take(controls, typed))
    except Refusal as refusal:
        return render("entry.html", refusal.status, **page, trouble=summary(refusal))
    return RedirectResponse(within_panel(request.query_params.get("next")), 303)


async def sign_out(rest: Rest) -> Response:
    try:
        await rest.send("DELETE", "/session")
    except Refusal as refusal:
        if refusal.status != 401:  # a session that has expired needs no ending
            raise
    return RedirectResponse(f"{HOME}/sign-in", 303)


async def claim(request: Request, rest: Rest, typed: FormData | None, token: str) -> Response:
    try:
        async with request.app.state.desk.db.transaction() as tx:
            operator, _ = await access_claim(tx, token)
    except NotFound:
        return _gone()
    controls = [
        _control("name", Kind.TEXT, "username"),
        _control("password", Kind.SECRET, "new-password", f"At least {SHORTEST_PASSWORD} characters."),
        _control("again", Kind.SECRET, "new-password", "The same password, once more."),
    ]
    title = "Choose a new password" if operator.claimed else "Claim your account"
    page = {"title": title, "controls": controls, "button": "Save and sign in"}
    if typed is None:
        controls[0].typed = [operator.name]
        return render("entry.html", **page)
    try:
        body = take(controls, typed)
        if body.pop("again", None) != body.get("password"):
            raise Refusal(422, "", {"again": "The two passwords differ"})
        await rest.send("POST", "/claim", body | {"token": token})
    except Refusal as refusal:
        if refusal.status == 404:
            return _gone()
        said = {
            name: text if "operator" in text else _RULES.get(name, text)
            for name, text in refusal.errors.items()
        }
        return render(
            "entry.html", refusal.status, **page, trouble=not blame(controls, said) and summary(refusal)
        )
    response = render("entry.html", title="Your account is ready", is_ready=True)
    response.headers["Refresh"] = f"0; url={HOME}"
    return response


def _gone() -> Response:
    return render("entry.html", 404, title="This link no longer works", text=_GONE)
