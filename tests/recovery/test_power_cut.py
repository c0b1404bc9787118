"""After a power cut has damaged the embedded Temporal's file, open work goes on from PostgreSQL."""

import json
from types import SimpleNamespace

import pytest
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from activities.recovery import temporal as watchdog
from demo.standin import Hold
from infra.embedded.children import Child
from infra.embedded.postgres import running_postgres
from infra.embedded.supervision import free_port
from infra.embedded.temporal import TemporalFile, embedded_temporal
from infra.probe import ProbeResult, probe
from tests.install import eventually
from tests.recovery.damage import truncate, zero_pages
from tests.recovery.shown import is_told, readiness_becomes
from workflows.probe import ProbeWorkflow


async def temporal_finding(install, **settings):
    examined = await install.run("doctor", "--json", **settings)
    return next(each for each in json.loads(examined.stdout)["findings"] if each["check"] == "temporal")


@pytest.mark.slow
@pytest.mark.timeout(420)
async def test_a_damaged_file_is_moved_aside_and_an_unsent_answer_arrives_once(install):
    embedded = {"DATABASE_URL": None, "TEMPORAL_ADDRESS": None, "TEMPORAL_UI_PORT": free_port()}
    member, file, token = install.member(), TemporalFile(install.home), install.telegram.token
    install.model.default = "An answer."
    serving = await install.start(**embedded)
    install.env["DATABASE_URL"] = running_postgres(install.home)
    model_call = install.model.inject("chat", Hold())
    member.say("Asked before the power cut.")
    await model_call.reached.wait()
    install.telegram.token = "revoked"  # which keeps the answer in the outbox
    model_call.released.set()
    await eventually(lambda: install.sql("SELECT FROM effects WHERE cause = 'telegram_bad_token'"))
    assert list((install.home / "backups").glob("scheduled-*.zip")), "they are on by default"
    await serving.stop()
    install.telegram.token = token
    assert not file.is_damaged()

    zero_pages(file.path)
    assert (await temporal_finding(install, **embedded))["status"] == "failed"
    await install.start(**embedded)
    install.env["DATABASE_URL"] = running_postgres(install.home)

    await member.next_message()
    await is_told(install, "temporal_rebuilt")
    await readiness_becomes(install, 200)
    assert "a workflow ran" in (await temporal_finding(install, **embedded))["detail"]
    assert (file.moved_to / "temporal.db").exists()
    assert (len(member.bot_messages), len(install.model.calls_about("before the power cut"))) == (1, 1)
    await install.processes[-2].stop()


@pytest.mark.slow
async def test_temporal_starts_on_a_file_that_was_cut_short_or_emptied(tmp_path):
    file, lines = TemporalFile(tmp_path), []
    for damage in (None, truncate, lambda path: truncate(path, to=0)):
        if damage:
            damage(file.path)
        async with embedded_temporal(tmp_path, ui_port=None, report=lines.append, replace_damaged=True) as at:
            assert (await (await Client.connect(at)).count_workflows()).count == 0
    assert sum("damaged" in line for line in lines) == 2


@pytest.mark.slow
async def test_the_watchdog_restarts_a_stuck_server_and_a_running_worker_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(watchdog, "_PROBE_SECONDS", 0)
    file, lines = TemporalFile(tmp_path), []
    async with embedded_temporal(tmp_path, ui_port=None, report=lines.append, replace_damaged=True) as at:
        client = await Client.connect(at)
        jobs = SimpleNamespace(client=client, task_queue=lambda _: "q")
        watching = watchdog._Watchdog(
            SimpleNamespace(settings=SimpleNamespace(repodesk_home=tmp_path), jobs=jobs)
        )

        async def runs_workflows():
            return await probe(client, "q") is ProbeResult.COMPLETED

        async def has_restarted():
            await watching._probe()
            return any("stopped" in line for line in lines)

        runner = UnsandboxedWorkflowRunner()
        async with Worker(client, task_queue="q", workflows=[ProbeWorkflow], workflow_runner=runner):
            await eventually(runs_workflows)
            zero_pages(file.path)
            Child("Temporal", tmp_path).find().suspend()  # or it would go on working from its cache
            await eventually(has_restarted, timeout=120)
            await eventually(lambda: "Temporal is running again" in lines)
            await eventually(runs_workflows, timeout=120)
    assert file.unreported.exists()


async def test_a_probe_tells_a_failing_temporal_from_a_missing_worker(servers, monkeypatch):
    monkeypatch.setattr("infra.probe._SECONDS", 2)
    assert await probe(await Client.connect(servers[1]), "nobody-polls-this") is ProbeResult.NOT_RUN
    assert await probe(await Client.connect(servers[1], namespace="gone"), "any") is ProbeResult.REFUSED
