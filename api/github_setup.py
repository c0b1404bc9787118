"""The two pages of the manifest flow. The one-use `state` in their address stands for the operator."""

from html import escape

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from activities.github import registration
from api.dependencies import CurrentDesk
from models.failures import NotFound, Problem

_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><title>{title} · RepoDesk</title>
<link rel="icon" href="/admin/static/icon.svg"><link rel="stylesheet" href="/admin/static/panel.css">
<main class="entry"><div class="card fields"><h1>{title}</h1>{content}</div>
<a href="/admin">Back to the panel</a></main></html>"""
_POLICY = "default-src 'none'; style-src 'self'; img-src 'self'; frame-ancestors 'none'"

router = APIRouter(prefix=registration.SETUP_PATH, include_in_schema=False)


@router.get("")
async def show_manifest_form(desk: CurrentDesk, state: str = "") -> HTMLResponse:
    try:
        async with desk.db.transaction() as tx:
            form = await registration.manifest_form(desk, tx, state)
    except Problem as problem:
        return _failure(problem)
    return _page(
        "Create the GitHub App",
        "<p>GitHub will show you the App and let you change its name, then send you back here.</p>"
        f'<form method="post" action="{escape(form.action)}">'
        f'<input type="hidden" name="manifest" value="{escape(form.manifest)}">'
        "<button class=primary>Continue on GitHub</button></form>",
    )


@router.get("/done")
async def take_new_app(desk: CurrentDesk, state: str = "", code: str = "") -> HTMLResponse:
    try:
        async with desk.db.transaction() as tx:
            app = await registration.finish_setup(desk, tx, state, code)
    except Problem as problem:
        return _failure(problem)
    return _page(
        "The GitHub App is created",
        '<ol class="numbered">'
        f'<li>Open <a href="{escape(app.html_url)}">the App</a>, then App settings, and tick '
        "<b>Enable Device Flow</b>. A manifest cannot do that for you.</li>"
        f'<li><a href="{escape(app.install_url)}">Install it</a> on your repositories.</li>'
        "<li>Send the bot <code>/github connect</code>, then <code>/github sync</code>.</li></ol>",
    )


def _failure(problem: Problem) -> HTMLResponse:
    status = 404 if isinstance(problem, NotFound) else 409
    return _page("That did not work", f"<p>{escape(str(problem))}</p>", status)


def _page(title: str, content: str, status: int = 200) -> HTMLResponse:
    headers = {
        "Content-Security-Policy": _POLICY,
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
    }
    return HTMLResponse(_PAGE.format(title=title, content=content), status, headers)
