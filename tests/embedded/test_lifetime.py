import os
import pwd
import signal
import stat
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest
from temporalio.client import Client, WorkflowExecutionStatus

from infra.embedded.children import Child, Command, reap
from infra.embedded.home import hold_home
from infra.embedded.postgres import embedded_postgres, postgres_programs, running_postgres
from infra.embedded.programs import programs_folder
from infra.embedded.temporal import embedded_temporal, temporal_program
from models.failures import Problem
from tests.embedded.outside import alive, ask, holder, until


async def test_an_ordinary_user_runs_both_servers_and_ctrl_c_spares_them_until_the_end():
    uid = os.geteuid() or pwd.getpwnam("nobody").pw_uid
    await postgres_programs(print)
    await temporal_program(print)
    environment = {"XDG_CACHE_HOME": str(programs_folder().parents[1])}
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, uid, -1)
        home = Path(folder, "home")
        async with holder(home, uid=uid, environment=environment) as held:
            assert [server.uids().real for server in held.servers] == [uid, uid]
            everyone = psutil.Process(held.process.pid).children(recursive=True)

            os.killpg(held.process.pid, signal.SIGINT)

            assert await held.process.stdout.readline() == b"draining\n"
            assert held.process.pid not in [os.getsid(server.pid) for server in held.servers]
            assert await ask(held.database, "SELECT 1") == 1
            assert await (await Client.connect(held.temporal)).service_client.check_health()

        assert held.process.returncode == 0
        assert not any(map(alive, everyone))
        assert "database system is shut down" in (home / "logs" / "postgresql.log").read_text()


async def test_after_sigkill_the_next_start_stops_what_was_left_and_loses_nothing(tmp_path):
    home = tmp_path / 'my "data" 100%?#é' / ("long" * 50)
    async with holder(home) as first:
        await ask(first.database, "CREATE TABLE notes AS SELECT 'kept' AS note")
        await (await Client.connect(first.temporal)).start_workflow("wait", id="kept", task_queue="nobody")
        for server in first.servers:
            server.suspend()  # so that they stay behind, as on systems that do not tell an orphan
        first.process.kill()
    assert all(map(alive, first.servers))

    async with holder(home) as second:
        assert not any(map(alive, first.servers))
        assert await ask(second.database, "SELECT note FROM notes") == "kept"
        workflow = await (await Client.connect(second.temporal)).get_workflow_handle("kept").describe()
        assert workflow.status == WorkflowExecutionStatus.RUNNING

        with pytest.raises(Problem, match=f"as process {second.process.pid}\\."), hold_home(home):
            pass
        assert running_postgres(home) == second.database

        second.process.kill()
        await until(lambda: not any(map(alive, second.servers)))
    assert running_postgres(home) is None


async def test_a_process_that_was_given_a_dead_childs_pid_is_left_alone(tmp_path):
    child = Child("Sleeper", tmp_path)
    ours = child.spawn(Command(["sleep", "600"]))
    await until(child.find)
    await reap(ours)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:  # noqa: ASYNC220
        record = tmp_path / "run" / "sleeper.json"
        record.write_text(record.read_text().replace(f"[{ours.pid},", f"[{stranger.pid},"))

        await child.stop_leftover()

        assert stranger.poll() is None


async def test_children_get_none_of_the_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "123:secret")
    child = Child("Environment", tmp_path)

    child.spawn(Command(["env"])).wait()

    assert {line.partition("=")[0] for line in child.log.read_text().splitlines()} == {"PATH", "TZ"}


def test_a_home_is_private_and_free_again_once_it_is_let_go(tmp_path):
    home = tmp_path / "new" / "home"
    for _ in range(2):
        with hold_home(home), pytest.raises(Problem, match=f"process {os.getpid()}\\."), hold_home(home):
            pass
    assert stat.S_IMODE(home.stat().st_mode) == 0o700


async def test_a_home_that_is_a_file_is_refused_by_name(tmp_path):
    (home := tmp_path / "file").touch()
    with pytest.raises(Problem, match="REPODESK_HOME"), hold_home(home):
        pass
    for server in (embedded_postgres(home, print), embedded_temporal(home, ui_port=None, report=print)):
        with pytest.raises(Problem, match="REPODESK_HOME"):
            await server.__aenter__()
