"""`/healthz` says that the process lives, `/readyz` that a request would be served, `/metrics` how well."""

import asyncio
from collections.abc import Awaitable

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from activities.desk import Desk
from activities.observability.metrics import render_metrics
from api.dependencies import CurrentDesk, InDeployment
from infra.db import workers
from infra.db.metrics import RECENT
from models.frozen import Frozen
from models.jobs import Queue

router = APIRouter(tags=["health"])

_PROBE_SECONDS = 3


class Health(Frozen):
    status: str = "ok"


class Readiness(Frozen):
    database: bool
    temporal: bool
    worker: bool


@router.get("/healthz")
async def health() -> Health:
    return Health()


@router.get("/readyz", responses={503: {"model": Readiness}})
async def readiness(desk: CurrentDesk, response: Response) -> Readiness:
    temporal, worker = await asyncio.gather(
        _probe(desk.jobs.client.service_client.check_health()), _probe(_has_worker(desk))
    )
    if not (temporal and worker):
        response.status_code = 503
    return Readiness(database=worker is not None, temporal=bool(temporal), worker=bool(worker))


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(scope: InDeployment) -> Response:
    """For Prometheus, with a token of the operator who manages the deployment."""
    return Response(await render_metrics(scope), media_type=CONTENT_TYPE_LATEST)


async def _has_worker(desk: Desk) -> bool:
    async with desk.db.transaction() as tx:
        return await workers.any_seen(tx, Queue.CHAT, within=RECENT)


async def _probe(question: Awaitable[bool]) -> bool | None:
    """None if there is no answer."""
    try:
        return await asyncio.wait_for(question, _PROBE_SECONDS)
    except Exception:
        return None
