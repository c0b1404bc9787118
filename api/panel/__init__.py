"""The admin panel. It is a client of the REST API, so it can do nothing that the API would refuse.

Its pages and templates are loaded by the first visit, and cost a start nothing.
"""

import asyncio
import importlib
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter(prefix="/admin", include_in_schema=False)

_STATIC = StaticFiles(directory=Path(__file__).parent / "static")


@router.get("/static/{name}")
async def panel_file(request: Request, name: str) -> Response:
    response = await _STATIC.get_response(name, request.scope)
    response.headers["Cache-Control"] = "no-cache"
    return response


@router.get("")
@router.api_route("/{path:path}", methods=["GET", "POST"])
async def panel(request: Request) -> Response:
    state = request.app.state
    if not hasattr(state, "panel"):
        state.panel = asyncio.create_task(asyncio.to_thread(_load, request))
    response: Response = await (await asyncio.shield(state.panel)).answer(request)
    return response


def _load(request: Request) -> object:
    return importlib.import_module("api.panel.site").Site(request.app)
