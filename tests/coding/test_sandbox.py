import asyncio
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import psutil
import pytest

import infra
import models
from infra.sandbox.bubblewrap import UNPRIVILEGED_ID
from infra.sandbox.jobs import MIB, Job, Limit, Limits, Mount
from infra.sandbox.sandbox import Sandbox, SandboxUnavailable
from tests.coding.processes import running_with
from tests.install import eventually


def shell(script, folder=None, **more):
    return Job(["bash", "-c", script], [Mount(folder, "/work", writable=True)] if folder else [], **more)


async def test_a_job_works_in_its_folder_under_a_private_home_and_never_as_root(tmp_path):
    (tmp_path / "home").mkdir(mode=0o700)
    done = await Sandbox().run(shell("cat > /work/made; id -u", tmp_path / "home/work"), stdin=b"text")
    made = tmp_path / "home/work/made"
    assert (done.ok, done.text, made.read_text()) == (True, "1000", "text")
    assert made.stat().st_uid != 0


AS_ORDINARY_USER = """
import asyncio, pathlib
from infra.sandbox.jobs import Job, Mount
from infra.sandbox.sandbox import Sandbox
here = pathlib.Path.cwd()
(here / "secret").write_text("planted-secret")
script = f"echo made > /work/made; cat {here}/secret; grep CapEff /proc/self/status; unshare -U true"
print(asyncio.run(Sandbox().run(Job(["bash", "-c", script], [Mount(here / "work", "/work", True)]))).text)
"""


async def test_the_sandbox_holds_when_repodesk_is_not_root():
    """Root's own Python and checkout may be private, so the user gets the system's, and a copy."""
    user, python = (UNPRIVILEGED_ID, "/usr/bin/python3") if os.geteuid() == 0 else (None, sys.executable)
    with tempfile.TemporaryDirectory() as folder:
        for package in (infra, models, psutil):
            shutil.copytree(package.__path__[0], Path(folder, package.__name__))
        os.chown(folder, user or os.geteuid(), -1)
        repodesk = await asyncio.create_subprocess_exec(
            python, "-c", AS_ORDINARY_USER, cwd=folder, user=user, group=user, stdout=subprocess.PIPE
        )
        seen = (await repodesk.communicate())[0].decode()
        assert Path(folder, "work/made").stat().st_uid == (user or os.geteuid())
    assert "planted-secret" not in seen and "CapEff:\t0000000000000000" in seen and "unshare failed" in seen


async def test_a_job_sees_no_other_file_and_no_environment(tmp_path, monkeypatch):
    (tmp_path / "secret").write_text("planted-secret")
    monkeypatch.setenv("PLANTED", "planted-secret")
    script = f"cat {tmp_path}/secret /work/../secret /proc/[0-9]*/environ; echo x > {tmp_path}/new; echo ran"
    done = await Sandbox().run(shell(script, tmp_path / "work"))
    assert "ran" in done.text and "planted-secret" not in done.text
    assert not (tmp_path / "new").exists()


async def test_tools_are_read_only_and_hidden_paths_inside_them_stay_hidden(tmp_path):
    tools = tmp_path / "tools"
    for name, text in {
        "bin/greet": "#!/bin/sh\necho hello",
        "data/key": "planted",
        ".env": "planted",
    }.items():
        (tools / name).parent.mkdir(parents=True, exist_ok=True)
        (tools / name).write_text(text)
        (tools / name).chmod(0o777)
    script = f"greet; cat {tools}/data/key {tools}/.env; echo changed > {tools}/bin/greet"
    assert "planted" in (await Sandbox(tools=[tools]).run(shell(script))).text
    done = await Sandbox(tools=[tools], hidden=[tools / "data", tools / ".env"]).run(shell(script))
    assert "hello" in done.text and "planted" not in done.text
    assert "changed" not in (tools / "bin/greet").read_text()


async def test_a_job_cannot_reach_a_listener_on_this_machine():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        done = await Sandbox().run(shell(f"echo hi > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}"))
        assert "refused" in done.text
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("limits", "script", "limit"),
    [
        (Limits(seconds=0.2), "sleep 200", Limit.TIME),
        (
            Limits(memory_bytes=100 * MIB),
            "for n in 1 2 3; do python3 -c 'import signal; x=[0]*6000000; signal.pause()' & done; wait",
            Limit.MEMORY,
        ),
        (
            Limits(disk_bytes=2 * MIB),
            "for n in 1 2 3; do head -c 1000000 /dev/urandom > /work/$n; done; sleep 200",
            Limit.DISK,
        ),
    ],
)
async def test_a_job_that_passes_a_limit_as_a_whole_is_ended(tmp_path, limits, script, limit):
    done = await Sandbox().run(shell(script, tmp_path / "work", limits=limits))
    assert (done.ok, done.exceeded) == (False, limit)


async def test_a_job_cannot_start_more_processes_than_its_limit():
    script = "for n in $(seq 40); do sleep 200 & echo started; done"
    done = await Sandbox().run(Job(["sh", "-c", script], limits=Limits(processes=10)))
    assert 0 < done.text.count("started") < 10


async def test_long_output_is_cut_to_its_end():
    done = await Sandbox().run(shell("seq 200000"), keep=14)
    assert (done.stdout, done.cut) == (b"199999\n200000\n", True)


async def test_a_missing_program_is_a_failed_job():
    done = await Sandbox().run(Job(["no-such-program"]))
    assert (done.exit_code, done.text) == (127, "no-such-program: No such file or directory")


async def test_nothing_outlives_a_job_that_ends_or_is_cancelled():
    mark = uuid.uuid4().hex
    detach = f"(setsid bash -c 'trap \"\" TERM HUP; exec -a {mark} sleep 200' >/dev/null 2>&1 &)"
    await Sandbox().run(shell(detach))
    assert not running_with(mark)
    job = asyncio.create_task(Sandbox().run(shell(f"{detach}; sleep 200")))
    await eventually(lambda: running_with(mark))
    job.cancel()
    await asyncio.gather(job, return_exceptions=True)
    assert not running_with(mark)


async def test_a_job_dies_with_repodesk():
    mark = uuid.uuid4().hex
    program = f"""
import asyncio
from infra.sandbox.jobs import Job
from infra.sandbox.sandbox import Sandbox
asyncio.run(Sandbox().run(Job(["bash", "-c", "exec -a {mark} sleep 200"])))
"""
    parent = await asyncio.create_subprocess_exec(sys.executable, "-c", program, stdin=subprocess.DEVNULL)
    await eventually(lambda: running_with(mark))
    parent.kill()
    await parent.wait()
    await eventually(lambda: not running_with(mark))


async def test_jobs_leave_no_descriptor_open():
    await Sandbox().probe()
    before = psutil.Process().num_fds()
    for _ in range(3):
        await Sandbox().run(shell("true"))
    await eventually(lambda: psutil.Process().num_fds() <= before)


async def test_the_probe_names_the_cause_and_the_fix(tmp_path):
    with pytest.raises(SandboxUnavailable, match="apt install bubblewrap"):
        await Sandbox(program=os.fspath(tmp_path / "absent")).probe()
    # A real program that fails to set up a sandbox, as bubblewrap does without user namespaces.
    with pytest.raises(SandboxUnavailable, match="user namespaces"):
        await Sandbox(program="false").probe()
