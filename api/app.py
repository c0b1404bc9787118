"""The HTTP application. Each module or package in `api` that has a `router` is part of it."""

import importlib
import pkgutil
from functools import cached_property
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

import api
from activities.desk import Desk
from api.component_names import with_released_names
from api.idempotency import IdempotencyMiddleware
from api.middleware import RequestMiddleware
from api.problems import MEDIA_TYPE, explain_errors

# Found on import, which overlaps with the start of the embedded servers. `server` imports this module.
_NAMES = [module.name for module in pkgutil.iter_modules(api.__path__) if module.name != "server"]
_MODULES = [importlib.import_module(f"api.{name}") for name in _NAMES]
# FastAPI takes a second to prepare the admin routes. It puts that off until a request gets as far as them,
# provided that they are included under a prefix. So they have one, and come last.
_ROUTERS = sorted(
    ((getattr(module, "PREFIX", ""), module.router) for module in _MODULES if hasattr(module, "router")),
    key=lambda entry: entry[0],
)
_DESCRIPTION = "Any write takes an `Idempotency-Key` header. A repeat within a day gets the first answer."


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return self._document

    @cached_property
    def _document(self) -> dict[str, Any]:
        """FastAPI files every declared response under the route's own media type, problems included."""
        schema = super().openapi()
        for path in schema["paths"].values():
            for operation in path.values():
                content = operation["responses"].get("4XX", {}).get("content", {})
                for media_type in set(content) - {MEDIA_TYPE}:
                    content[MEDIA_TYPE] = content.pop(media_type)
        return with_released_names(schema)


def create_app(desk: Desk) -> FastAPI:
    # The interactive documentation pages would load scripts from a CDN.
    app = _App(
        title="RepoDesk", description=_DESCRIPTION, version=version("repodesk"), docs_url=None, redoc_url=None
    )
    app.state.desk = desk
    app.add_middleware(IdempotencyMiddleware)
    app.add_middleware(RequestMiddleware)
    explain_errors(app)
    for prefix, router in _ROUTERS:
        app.include_router(router, prefix=prefix)
    return app
