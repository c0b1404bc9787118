"""Finds the page or action that an address names, and turns each refusal into a page that says why."""

from urllib.parse import urlencode, urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.routing import compile_path

from api.idempotency import answer_once, request_digest
from api.panel import actions, blocks, errors, login
from api.panel.context import HOME, PageContext, with_query
from api.panel.layout import WORKSPACE, Action, Page
from api.panel.menu import menu_of
from api.panel.pages import all_pages, setup
from api.panel.render import render
from api.panel.rest import Place, Record, Refusal, Rest, fill, not_found
from api.panel.schema import Schema
from api.problems import status_of
from models.failures import Problem

_LAST_WORKSPACE = "repodesk_workspace"  # chooses where /admin leads and a bare address's menu, nothing more


class Site:
    def __init__(self, app: FastAPI) -> None:
        self._schema = Schema(app.openapi())
        self.pages = all_pages(self._schema)
        self.actions = {action.key: action for page in self.pages for action in page.actions}
        self._patterns = [(compile_path(page.path)[0], page) for page in self.pages]

    async def answer(self, request: Request) -> Response:
        if request.method != "POST":
            return await self._answer(request, None)
        try:
            digest, typed = await request_digest(request), await request.form()
        except HTTPException as unread:
            return _trouble(Refusal(unread.status_code, unread.detail))
        if not (key := typed.get("idempotency_key")):
            return await self._answer(request, typed)
        is_public = request.path_params.get("path", "").startswith(("sign-in", "claim/"))
        try:  # with the digest in the key, a form that is sent again with other values is a new request
            return await answer_once(
                request, f"{key}:{digest}", lambda: self._answer(request, typed), is_public=is_public
            )
        except Problem as problem:
            return _trouble(Refusal(status_of(problem), str(problem)))

    async def _answer(self, request: Request, typed: FormData | None) -> Response:
        rest = Rest(request, str(typed.get("csrf_token", "")) if typed else "")
        try:
            response = await self._route(request, rest, typed)
        except Refusal as refusal:
            response = _sign_in_first(request) if refusal.status == 401 else _trouble(refusal)
        for cookie in rest.cookies:
            response.headers.append("Set-Cookie", cookie)
        return response

    async def _route(self, request: Request, rest: Rest, typed: FormData | None) -> Response:
        path = request.path_params.get("path", "").strip("/")
        match path.split("/"):
            case ["sign-in"]:
                return await login.sign_in(request, rest, typed)
            case ["claim", token]:
                return await login.claim(request, rest, typed, token)
            case ["sign-out"] if typed is not None:
                return await login.sign_out(rest)
            case ["signed-in"]:
                await rest.get("/session")
                return Response(status_code=204)
            case [""]:
                return RedirectResponse(await setup.landing(await self._visit(request, rest, {})), 303)
            case ["do", key] if key in self.actions:
                return await self._act(await self._visit(request, rest, {}), self.actions[key], typed)
        for pattern, page in self._patterns:
            if typed is None and (found := pattern.match(f"/{path}")):
                return await self._show(await self._visit(request, rest, found.groupdict()), page)
        raise not_found()

    async def _visit(self, request: Request, rest: Rest, place: Place) -> PageContext:
        session = await rest.get("/session")
        if slug := place.get("workspace_id") or request.query_params.get("workspace_id"):
            workspace, is_named = await rest.get(fill(WORKSPACE, {"workspace_id": slug})), True
        else:
            own = await rest.all_items("/workspaces")
            last = [each for each in own if each["slug"] == request.cookies.get(_LAST_WORKSPACE)]
            workspace, is_named = (last or own or [{}])[-1], len(own) == 1
        place = {**place, "workspace_id": workspace["slug"]} if workspace else place
        return PageContext(request, rest, self._schema, session, workspace, place, names_workspace=is_named)

    async def _show(self, visit: PageContext, page: Page) -> Response:
        visit.path, done = page.path, self.actions.get(visit.query.get("done", ""))
        shown = await blocks.load(visit, page)
        response = self._render(visit, "page.html", 200, page=page, shown=shown, done=done)
        if visit.workspace:
            response.set_cookie(_LAST_WORKSPACE, visit.workspace["slug"], path=HOME, httponly=True)
        return response

    async def _act(self, visit: PageContext, action: Action, typed: FormData | None) -> Response:
        if action.is_in_workspace and "workspace_id" not in visit.query:
            raise not_found()
        form = await actions.open_form(visit, action, dict(visit.query))
        result: Record | None = None if typed is None else await actions.submit(visit, form, typed)
        if result is None:
            status = form.refusal.status if form.refusal else 200
            return self._render(visit, "form.html", status, form.back, form=form)
        if action.shows or form.caveat:
            return self._render(visit, "result.html", 200, form.back, form=form, result=result)
        onward = visit.url(action.leaves, result) if action.leaves else form.back
        return RedirectResponse(with_query(onward, done=action.key), 303)

    def _render(
        self, visit: PageContext, template: str, status: int, under: str = "", **values: object
    ) -> Response:
        """Renders a page with its menu. `under` is the page to highlight, if not the visited one."""
        menu = menu_of(visit, self.pages, under or visit.request.url.path)
        return render(template, status, visit=visit, menu=menu, **values)


def _sign_in_first(request: Request) -> Response:
    shown = urlsplit(request.headers.get("hx-current-url") or str(request.url))
    here = f"{shown.path}?{shown.query}" if shown.query else shown.path
    query = {"next": request.query_params.get("back") or here}
    address = f"{HOME}/sign-in?{urlencode(query)}" + ("&linked" if "linked" in request.query_params else "")
    if "hx-request" in request.headers:
        return Response(status_code=204, headers={"HX-Redirect": address})
    return RedirectResponse(address, 303)


def _trouble(refusal: Refusal) -> Response:
    title = {403: "This is not yours to do", 404: "Not found"}.get(refusal.status, "That did not work")
    return render("entry.html", refusal.status, title=title, text=errors.summary(refusal), leads_home=True)
