"""Checks Temporal, and that workers are serving."""

import asyncio
from collections.abc import AsyncIterator

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError

from cli.doctor.findings import Finding, failed, ok, skipped, warning
from cli.doctor.installation import Installation
from infra.db import workers as heartbeats
from infra.db.metrics import RECENT
from infra.embedded.children import Child
from infra.embedded.supervision import LOOPBACK
from infra.embedded.temporal import TemporalFile
from infra.probe import ProbeResult, probe
from infra.temporal.client import connect
from models.failures import Problem
from models.jobs import Queue
from models.workspaces.tables import Deployment


async def temporal(patient: Installation) -> AsyncIterator[Finding]:
    settings = patient.settings
    if (address := settings.temporal_address or _embedded_address(patient)) is None:
        if await asyncio.to_thread(TemporalFile(settings.repodesk_home).is_damaged):
            yield failed("temporal", "Its file is damaged.", "Start `repodesk serve`, which replaces it.")
        else:
            yield skipped("temporal", "The embedded one runs only with `repodesk serve`.")
        return
    try:
        client = await connect(address, settings)
        await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
    except Problem as problem:
        yield failed("temporal", str(problem), "Start Temporal, or correct the TEMPORAL_ settings.")
    except RPCError as error:
        detail = f"It refuses the namespace {settings.temporal_namespace} ({error.status.name})."
        yield failed("temporal", detail, "Create it, or correct TEMPORAL_NAMESPACE and the credentials.")
    else:
        yield await _run_workflow(patient, client, address)


async def _run_workflow(patient: Installation, client: Client, address: str) -> Finding:
    if not await _has_worker(patient, Queue.CHAT):
        return ok("temporal", f"It answers at {address}. Without a worker, no workflow could be tried.")
    settings = patient.settings
    result = await probe(client, f"{settings.temporal_task_queue}-{Queue.CHAT}")
    if result is ProbeResult.COMPLETED:
        return ok("temporal", f"It answers at {address}, and a workflow ran.")
    fault = "it cannot store a workflow" if result is ProbeResult.REFUSED else "no worker ran a workflow"
    own = "Look at Temporal's log, and check that the workers have the same TEMPORAL_ settings."
    embedded = "Check the disk. If it has room, RepoDesk restarts Temporal within a few minutes."
    return failed(
        "temporal", f"It answers at {address}, but {fault}.", own if settings.temporal_address else embedded
    )


async def _has_worker(patient: Installation, queue: Queue) -> bool:
    if patient.db is None:
        return False
    async with patient.db.transaction() as tx:
        return await heartbeats.any_seen(tx, queue, within=RECENT)


def _embedded_address(patient: Installation) -> str | None:
    process = Child("Temporal", patient.settings.repodesk_home).find()
    options = [argument.partition("=") for argument in process.cmdline()] if process else []
    return next((f"{LOOPBACK}:{value}" for name, _, value in options if name == "--port"), None)


async def workers(patient: Installation) -> AsyncIterator[Finding]:
    if patient.db is None:
        yield skipped("workers", "They need a migrated database.")
        return
    if not await _has_worker(patient, Queue.CHAT):
        yield failed("workers", "No worker is running.", "Start `repodesk serve` or `repodesk worker`.")
    elif not await _has_worker(patient, Queue.CODING):
        yield warning("workers", "None runs tasks and reviews.", "Start `repodesk worker --queue coding`.")
    else:
        yield ok("workers", "Chat and coding workers are running.")
    if any(deployment.paused for deployment in await patient.rows(Deployment)):
        yield warning("workers", "RepoDesk is paused.", "Run `repodesk resume`.")
