"""Checks Temporal, and that workers are serving."""

from collections.abc import AsyncIterator

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.service import RPCError

from cli.doctor.findings import Finding, failed, ok, skipped, warning
from cli.doctor.installation import Installation
from infra.db import workers as sightings
from infra.db.metrics import RECENT
from infra.embedded.children import Child
from infra.embedded.supervision import LOOPBACK
from infra.temporal.client import connect
from models.failures import Problem
from models.jobs import Queue
from models.workspaces.tables import Deployment


async def temporal(patient: Installation) -> AsyncIterator[Finding]:
    settings = patient.settings
    if (address := settings.temporal_address or _embedded_address(patient)) is None:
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
        yield ok("temporal", f"It answers at {address}.")


def _embedded_address(patient: Installation) -> str | None:
    process = Child("Temporal", patient.settings.repodesk_home).find()
    options = [argument.partition("=") for argument in process.cmdline()] if process else []
    return next((f"{LOOPBACK}:{value}" for name, _, value in options if name == "--port"), None)


async def workers(patient: Installation) -> AsyncIterator[Finding]:
    if patient.db is None:
        yield skipped("workers", "They need a migrated database.")
        return
    async with patient.db.transaction() as tx:
        chat = await sightings.any_seen(tx, Queue.CHAT, within=RECENT)
        coding = await sightings.any_seen(tx, Queue.CODING, within=RECENT)
    if not chat:
        yield failed("workers", "No worker is running.", "Start `repodesk serve` or `repodesk worker`.")
    elif not coding:
        yield warning("workers", "None runs tasks and reviews.", "Start `repodesk worker --queue coding`.")
    else:
        yield ok("workers", "Chat and coding workers are running.")
    if any(deployment.paused for deployment in await patient.rows(Deployment)):
        yield warning("workers", "RepoDesk is paused.", "Run `repodesk resume`.")
