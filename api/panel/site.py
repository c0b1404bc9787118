"""Finds the page or action that an address names, and turns each refusal into a page that says why."""

from collections.abc import Mapping
from urllib.parse import urlencode, urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.routing import compile_path

from api.panel import actions, blocks, login
from api.panel.context import HOME, PageContext
from api.panel.layout import WORKSPACE, Action, Page
from api.panel.pages import all_pages, setup
from api.panel.render import render
from api.panel.rest import Place, Record, Refusal, Rest, fill, not_found
from api.panel.schema import Schema

_LAST_WORKSPACE = "repodesk_workspace"


class Site:
    def __init__(self, app: FastAPI) -> None:
        self._schema = Schema(app.openapi())
        self.pages = all_pages(self._schema)
        self.actions = {action.key: action for page in self.pages for action in page.actions}
        self._patterns = [(compile_path(page.path)[0], page) for page in self.pages]

    async def answer(self, request: Request) -> Response:
        try:
            typed = await request.form() if request.method == "POST" else None
        except HTTPException as unread:
            return _trouble(Refusal(unread.status_code, unread.detail))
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
                place = {
                    name: value for name, value in request.query_params.items() if name == "workspace_id"
                }
                return await self._act(await self._visit(request, rest, place), self.actions[key], typed)
        for pattern, page in self._patterns:
            if typed is None and (found := pattern.match(f"/{path}")):
                return await self._show(await self._visit(request, rest, found.groupdict()), page)
        raise not_found()

    async def _visit(self, request: Request, rest: Rest, place: Place) -> PageContext:
        session = await rest.get("/session")
        if "workspace_id" in place:
            workspace = await rest.get(fill(WORKSPACE, place))
        else:
            own = await rest.items("/workspaces")
            last = [each for each in own if each["slug"] == request.cookies.get(_LAST_WORKSPACE)]
            workspace = (last or own or [{}])[-1]
        place = {**place, "workspace_id": workspace["slug"]} if workspace else place
        return PageContext(request, rest, self._schema, session, workspace, place)

    async def _show(self, visit: PageContext, page: Page) -> Response:
        done = self.actions.get(visit.query.get("done", ""))
        response = self._render(
            visit, "page.html", 200, page=page, shown=await blocks.load(visit, page), done=done
        )
        if visit.workspace:
            response.set_cookie(_LAST_WORKSPACE, visit.workspace["slug"], path=HOME, httponly=True)
        return response

    async def _act(self, visit: PageContext, action: Action, typed: FormData | None) -> Response:
        form = await actions.open_form(visit, action, dict(visit.query))
        result: Record | None = None if typed is None else await actions.submit(visit, form, typed)
        if result is None:
            return self._render(visit, "form.html", form.refusal.status if form.refusal else 200, form=form)
        if action.shows:
            return self._render(visit, "result.html", 200, form=form, result=result)
        onward = visit.url(action.leaves, result) if action.leaves else form.back
        return RedirectResponse(f"{onward}?done={action.key}", 303)

    def _render(self, visit: PageContext, template: str, status: int, **values: object) -> Response:
        return render(template, status, visit=visit, menu=self._menu(visit), **values)

    def _menu(self, visit: PageContext) -> Mapping[str, list[tuple[str, str]]]:
        menu: dict[str, list[tuple[str, str]]] = {}
        for page in self.pages:
            allowed = visit.session["operator"]["manages_deployment"] or not page.restricted
            if page.menu and allowed and (visit.workspace or WORKSPACE not in page.path):
                menu.setdefault(page.menu, []).append((page.title, visit.url(page.path)))
        return menu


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
    return render("entry.html", refusal.status, title=title, text=refusal.detail, leads_home=True)
