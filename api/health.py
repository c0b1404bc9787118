"""`/healthz` says that the process lives, `/readyz` that a request would be served, `/metrics` how well."""

import asyncio
import time
from collections.abc import Awaitable

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from activities.desk import Desk
from activities.observability.metrics import render_metrics
from api.dependencies import CurrentDesk, InDeployment
from infra.db import workers
from infra.db.metrics import RECENT
from infra.disk import FULL, free_bytes
from infra.probe import ProbeResult, probe
from models.frozen import Frozen
from models.jobs import Queue

router = APIRouter(tags=["health"])

_ANSWER_SECONDS = 3
_RESULT_KEPT_SECONDS = 5


class Health(Frozen):
    status: str = "ok"


class Readiness(Frozen):
    database: bool
    temporal: bool
    worker: bool


class _WorkflowProbe:
    """Anyone may ask for readiness, so callers share a recent result."""

    def __init__(self, desk: Desk) -> None:
        self._jobs = desk.jobs
        self._turn = asyncio.Lock()
        self._result, self._expires = ProbeResult.NOT_RUN, 0.0

    async def result(self) -> ProbeResult:
        async with self._turn:
            if time.monotonic() >= self._expires:
                self._result = await probe(self._jobs.client, self._jobs.task_queue(Queue.CHAT))
                self._expires = time.monotonic() + _RESULT_KEPT_SECONDS
            return self._result


@router.get("/healthz")
async def health() -> Health:
    return Health()


@router.get("/readyz", responses={503: {"model": Readiness}})
async def readiness(desk: CurrentDesk, response: Response) -> Readiness:
    """`worker` means that one has just run a workflow. An embedded server on a full disk is not ready."""
    temporal, worker = await asyncio.gather(
        _answer(desk.jobs.client.service_client.check_health()), _answer(_has_worker(desk))
    )
    result = await desk.shared(_WorkflowProbe).result() if temporal and worker else None
    settings = desk.settings
    has_room = free_bytes(settings.repodesk_home) >= FULL
    found = Readiness(
        database=worker is not None and (has_room or settings.database_url is not None),
        temporal=bool(
            temporal and result is not ProbeResult.REFUSED and (has_room or settings.temporal_address)
        ),
        worker=bool(worker) and result is not ProbeResult.NOT_RUN,
    )
    if not (found.database and found.temporal and found.worker):
        response.status_code = 503
    return found


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(scope: InDeployment) -> Response:
    """For Prometheus, with a token of the operator who manages the deployment."""
    return Response(await render_metrics(scope), media_type=CONTENT_TYPE_LATEST)


async def _has_worker(desk: Desk) -> bool:
    async with desk.db.transaction() as tx:
        return await workers.any_seen(tx, Queue.CHAT, within=RECENT)


async def _answer(question: Awaitable[bool]) -> bool | None:
    """None if there is no answer."""
    try:
        return await asyncio.wait_for(question, _ANSWER_SECONDS)
    except Exception:
        return None
