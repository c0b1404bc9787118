"""The HTTP application. Each module or package in `api` that has a `router` is part of it."""

from importlib.metadata import version

from fastapi import FastAPI

import api
from activities.desk import Desk
from infra.discovery import modules_of


def create_app(desk: Desk) -> FastAPI:
    # The interactive documentation pages would load scripts from a CDN.
    app = FastAPI(title="RepoDesk", version=version("repodesk"), docs_url=None, redoc_url=None)
    app.state.desk = desk
    for module in modules_of(api):
        if hasattr(module, "router"):
            app.include_router(module.router)
    return app
