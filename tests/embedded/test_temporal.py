import asyncio
import socket
from datetime import timedelta

import aiohttp
import pytest
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import SearchAttributeKey, SearchAttributePair, TypedSearchAttributes
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from infra.embedded.children import Child
from infra.embedded.supervision import free_port
from infra.embedded.temporal import embedded_temporal
from models.failures import Problem
from tests.embedded.outside import alive, until

IN_WORKSPACE = TypedSearchAttributes([SearchAttributePair(SearchAttributeKey.for_keyword("Workspace"), "a")])


@activity.defn
async def greet() -> str:
    return "hello"


@workflow.defn
class Greeting:
    @workflow.run
    async def run(self) -> str:
        return await workflow.execute_activity(greet, start_to_close_timeout=timedelta(minutes=1))


@pytest.mark.slow
async def test_workflows_start_eagerly_carry_their_workspace_and_outlive_a_killed_server(tmp_path):
    lines, ui_port = [], free_port()
    async with embedded_temporal(tmp_path, ui_port=ui_port, report=lines.append) as address:
        client = await Client.connect(address)
        runner = UnsandboxedWorkflowRunner()
        worker = Worker(
            client, task_queue="q", workflows=[Greeting], activities=[greet], workflow_runner=runner
        )
        async with worker:
            await client.execute_workflow(Greeting.run, id="once-the-worker-polls", task_queue="q")
            handle = await client.start_workflow(
                Greeting.run,
                id="eager",
                task_queue="q",
                request_eager_start=True,
                search_attributes=IN_WORKSPACE,
            )
            assert await handle.result() == "hello"
        assert (
            (await handle.fetch_history())
            .events[0]
            .workflow_execution_started_event_attributes.eager_execution_accepted
        )
        server = Child("Temporal", tmp_path).find()
        assert {connection.laddr.ip for connection in server.net_connections()} == {"127.0.0.1"}
        assert server.environ()["USER"], "or it would not start for a user who is not in /etc/passwd"
        assert (tmp_path / "temporal" / "temporal.db-wal").exists()

        server.kill()

        await until(lambda: "Temporal is running again" in lines)
        page = f"http://127.0.0.1:{ui_port}/api/v1/namespaces/default/workflows/eager"
        async with aiohttp.request("GET", page) as response:
            assert "Workspace" in await response.text()
        assert await (await Client.connect(address)).get_workflow_handle("eager").result() == "hello"


@pytest.mark.slow
async def test_a_first_start_that_was_cut_short_leaves_no_process_and_is_made_again(tmp_path):
    starting = asyncio.create_task(embedded_temporal(tmp_path, ui_port=None, report=print).__aenter__())
    child = Child("Temporal", tmp_path)
    await until(child.find)
    server = child.find()
    starting.cancel()
    await asyncio.wait([starting])
    assert not alive(server)
    (tmp_path / "temporal" / "temporal.db").write_bytes(b"")  # a file without its schema

    async with embedded_temporal(tmp_path, ui_port=None, report=print) as address:
        assert (await (await Client.connect(address)).count_workflows("Workspace = 'a'")).count == 0


async def test_a_damaged_database_is_kept_and_the_log_is_named(tmp_path):
    (database := tmp_path / "temporal" / "temporal.db").parent.mkdir()
    database.write_text("not a database")
    with pytest.raises(Problem, match=r"Temporal stopped while starting.*logs/temporal\.log"):
        await embedded_temporal(tmp_path, ui_port=None, report=print).__aenter__()
    assert database.read_text() == "not a database"
    assert (tmp_path / "logs" / "temporal.log").read_text()


async def test_a_taken_ui_port_names_the_setting(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(Problem, match="TEMPORAL_UI_PORT"):
        await embedded_temporal(tmp_path, ui_port=taken.getsockname()[1], report=print).__aenter__()


async def test_a_home_too_long_for_sqlite_names_the_setting(tmp_path):
    home = tmp_path.joinpath(*["long" * 50] * 3)
    with pytest.raises(Problem, match="REPODESK_HOME is too long"):
        await embedded_temporal(home, ui_port=None, report=print).__aenter__()
