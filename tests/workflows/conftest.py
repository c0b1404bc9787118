import contextlib
import uuid

import pytest
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from cli.service import WORKFLOWS
from infra.settings import StorageSettings
from infra.temporal.client import connect
from models.payloads import Ref


@pytest.fixture(scope="package")
async def temporal(servers):
    return await connect(servers[1], StorageSettings.model_construct(temporal_namespace="default"))


@pytest.fixture
async def start(temporal):
    """Starts a real workflow on stub activities, and returns its handle."""
    async with contextlib.AsyncExitStack() as stack:

        async def start(kind, *stubs):
            name, activities = f"stubs-{uuid.uuid4()}", [stub.activity for stub in stubs]
            options = {"workflows": WORKFLOWS, "workflow_runner": UnsandboxedWorkflowRunner()}
            await stack.enter_async_context(
                Worker(temporal, task_queue=name, activities=activities, **options)
            )
            return await temporal.start_workflow(kind, Ref(id=uuid.uuid4()), id=name, task_queue=name)

        yield start
