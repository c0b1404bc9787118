"""The REST admin API. Each module's `router` is part of it, and none can be reached without signing in."""

import sys

from fastapi import APIRouter, Depends

from api.dependencies import authenticate
from api.problems import ProblemDocument
from infra.discovery import modules_of

PREFIX = "/api/admin"
router = APIRouter(responses={"4XX": {"model": ProblemDocument, "description": "What is wrong."}})

for _module in modules_of(sys.modules[__name__]):
    if hasattr(_module, "router"):
        router.include_router(_module.router, dependencies=[Depends(authenticate)])
    if hasattr(_module, "public_router"):
        router.include_router(_module.public_router)
