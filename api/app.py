"""The HTTP application. Each module or package in `api` that has a `router` is part of it."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

import api
from activities.desk import Desk
from api.guard import Guard
from api.problems import MEDIA_TYPE, explain_errors
from infra.discovery import modules_of


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """FastAPI files every declared response under the route's own media type, problems included."""
        schema = super().openapi()
        for path in schema["paths"].values():
            for operation in path.values():
                content = operation["responses"].get("4XX", {}).get("content", {})
                for media_type in set(content) - {MEDIA_TYPE}:
                    content[MEDIA_TYPE] = content.pop(media_type)
        return schema


def create_app(desk: Desk) -> FastAPI:
    # The interactive documentation pages would load scripts from a CDN.
    app = _App(title="RepoDesk", version=version("repodesk"), docs_url=None, redoc_url=None)
    app.state.desk = desk
    app.add_middleware(Guard)
    explain_errors(app)
    for module in modules_of(api):
        if hasattr(module, "router"):
            app.include_router(module.router)
    return app
