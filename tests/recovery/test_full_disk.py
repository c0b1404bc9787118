"""A disk that fills up stops RepoDesk only for as long as it is full."""

import asyncio
import subprocess
import sys

import pytest

from bench.serving import REPODESK, Program
from demo.standin import Hold
from infra.background import Background
from infra.disk import MB
from infra.embedded.children import Child, Command
from infra.embedded.postgres import running_postgres
from infra.embedded.supervision import free_port, supervised
from tests.install import eventually
from tests.recovery.shown import is_over, is_told, readiness_becomes
from tests.recovery.small_disk import small_disk


@pytest.mark.slow
@pytest.mark.timeout(420)
async def test_what_was_asked_while_the_disk_was_full_is_answered_once_when_it_has_room(install, tmp_path):
    with small_disk(tmp_path / "disk", 256) as disk:
        home, log = disk.path / "home", disk.path / "serve.log"

        class OnTheDisk(Program):
            command = disk.enter("sh", "-c", f'exec "$0" "$@" >> {log} 2>&1', REPODESK)
            stdout = property(lambda _: disk.outside(log).read_text() if disk.outside(log).exists() else "")

        install.process, install.model.default = OnTheDisk, "An answer."
        install.env |= {"REPODESK_HOME": home, "MIN_FREE_DISK_MB": 40, "TEMPORAL_UI_PORT": free_port()}
        serving = await install.start(DATABASE_URL=None, TEMPORAL_ADDRESS=None)
        install.env["DATABASE_URL"] = running_postgres(disk.outside(home))
        accepted, later = install.member(), [install.member() for _ in range(5)]
        disk.fill(leaving=30 * MB)
        await is_told(install, "disk")
        model_call = install.model.inject("chat", Hold())
        accepted.say("Asked just before.")
        await model_call.reached.wait()

        disk.fill()
        model_call.released.set()
        for member in later:
            member.say("Asked meanwhile.")
        await readiness_becomes(install, 503)
        for name in ("Temporal", "PostgreSQL"):  # as each does when a write fails at the wrong moment
            if server := Child(name, disk.outside(home)).find():
                server.kill()
        await asyncio.sleep(3)  # the fault's length: each loop fails and logs at least once
        disk.free()

        for member in (accepted, *later):
            await member.next_message(timeout=240)
        await readiness_becomes(install, 200)
        await is_over(install, "disk")
        await install.idle()
        assert [len(member.bot_messages) for member in (accepted, *later)] == [1] * 6
        assert (await serving.stop()).code == 0

        disk.fill()
        OnTheDisk.command, OnTheDisk.stdout = disk.enter(REPODESK), Program.stdout
        refused = await install.run("serve", DATABASE_URL=None, TEMPORAL_ADDRESS=None)
        assert refused.code == 1 and "is full" in refused.output and "DATABASE_URL" not in refused.output
        print(disk.outside(log).read_text())


async def test_a_loop_goes_on_after_its_work_awaited_something_that_was_cancelled():
    turns, background = [], Background()

    async def work():
        turns.append(cancelled := asyncio.get_running_loop().create_future())
        cancelled.cancel()
        await cancelled

    background.repeat(work, every=0)
    await eventually(lambda: len(turns) > 2)
    await background.close()


async def test_a_server_is_restarted_even_if_that_cannot_be_reported(tmp_path):
    class Sleeper:
        child = Child("Sleeper", tmp_path)

        async def prepare(self):
            return Command([sys.executable, "-c", "import signal; signal.pause()"])

        def is_ready(self):
            return True

    def report(_):
        raise OSError(28, "No space left on device")

    async with supervised(Sleeper(), report):
        first = await eventually(Sleeper.child.find)
        first.kill()
        await eventually(lambda: Sleeper.child.find() not in (None, first))


def test_a_server_that_hangs_while_it_stops_is_ended():
    program = """
import asyncio, os, signal
from cli import terminal

async def hang():
    try:
        os.kill(os.getpid(), signal.SIGTERM)
        await asyncio.Event().wait()
    finally:
        await asyncio.Event().wait()

terminal._STOP_SECONDS = 0.1
terminal.run(hang(), until_stopped=True)
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1 and "did not stop" in ended.stderr
