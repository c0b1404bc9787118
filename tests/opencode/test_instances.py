import asyncio
import os
import signal
import socket
import sys
from contextlib import asynccontextmanager
from dataclasses import replace

import psutil
import pytest

from infra.opencode.client import OpenCodeClient, open_http
from infra.opencode.environment import instance_environment
from infra.opencode.instances import Change, InstancePool, Limits
from infra.opencode.processes import Launcher
from models.failures import Problem
from tests.install import eventually
from tests.opencode.machine import free_ports, is_alive, program

LIMITS = Limits(instances=1, idle_seconds=600, health_seconds=0.2, startup_seconds=90, restart_delays=(0, 0))


@asynccontextmanager
async def pool_of(launcher, **limits):
    changes = []
    async with open_http() as http:
        pool = InstancePool(
            launcher, replace(LIMITS, **limits), http, lambda _, change: changes.append(change)
        )
        try:
            yield pool, changes
        finally:
            await pool.close()


def script(folder, text):
    path = folder / "opencode"
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


async def test_an_instance_skips_a_taken_port_needs_its_password_and_gives_up_after_repeated_crashes(
    machine, tmp_path
):
    ports = free_ports(3)
    starts_once = script(tmp_path, f'[ -e started ] && exit 1; touch started; exec {program()} "$@"')
    async with pool_of(Launcher(starts_once, tmp_path / "state", ports, machine.environment)) as (
        pool,
        changes,
    ):
        with socket.create_server(("127.0.0.1", ports[0])):
            async with pool.use(tmp_path) as instance, open_http() as http:
                [listener] = [
                    c.laddr for c in psutil.Process(instance.process.pid).net_connections() if not c.raddr
                ]
                assert tuple(listener) == ("127.0.0.1", ports[1])
                assert not await OpenCodeClient(http, ports[1], str(tmp_path), None).is_healthy()
                with pytest.raises(Problem, match="All 1 OpenCode instances are busy"):
                    async with pool.use(machine.home):
                        pass
        os.kill(instance.process.pid, signal.SIGKILL)
        await eventually(lambda: Change.GAVE_UP in changes)
    assert changes == [Change.STARTED, Change.CRASHED, Change.CRASHED, Change.GAVE_UP]
    assert not list((tmp_path / "state").glob("*.pid"))


@pytest.mark.slow
async def test_an_instance_that_hangs_is_replaced(machine, tmp_path):
    launcher = Launcher(program(), tmp_path / "state", free_ports(3), machine.environment)
    async with pool_of(launcher) as (pool, changes):
        async with pool.use(tmp_path) as instance:
            os.kill(instance.process.pid, signal.SIGSTOP)
        await eventually(lambda: pool.find(tmp_path) not in (None, instance))
        assert changes[:2] == [Change.STARTED, Change.CRASHED]
        assert not is_alive(instance.process.pid)


@pytest.mark.parametrize(
    ("body", "limit", "reason"),
    [
        ("exit 3", 90, "stopped while it was starting"),
        ("exec sleep 600", 0.2, "OPENCODE_STARTUP_TIMEOUT_MS"),
        (None, 90, "set OPENCODE_PATH"),
    ],
)
async def test_a_failed_start_names_its_cause_and_leaves_nothing_running(tmp_path, body, limit, reason):
    path = script(tmp_path, body) if body else "no-such-program"
    launcher = Launcher(path, tmp_path / "state", free_ports(1), {"PATH": os.defpath})
    async with pool_of(launcher, startup_seconds=limit) as (pool, _):
        with pytest.raises(Problem, match=reason):
            async with pool.use(tmp_path):
                pass
    assert list(launcher.survivors()) == []


async def test_a_full_port_pool_is_named(tmp_path):
    ports = free_ports(1)
    with socket.create_server(("127.0.0.1", ports[0])), pytest.raises(Problem, match="OPENCODE_PORT_START"):
        Launcher(sys.executable, tmp_path, ports, {}).start(tmp_path, ())


async def test_an_unwanted_survivor_is_stopped_with_its_commands_and_a_reused_pid_is_left_alone(tmp_path):
    state = tmp_path / "state"
    launcher = Launcher(script(tmp_path, "sleep 600 & wait"), state, free_ports(1), {"PATH": os.defpath})
    orphan = launcher.start(tmp_path, ())
    [command] = await eventually(psutil.Process(orphan.pid).children)
    bystander = await asyncio.create_subprocess_exec("sleep", "600", env={"PATH": os.defpath})
    try:
        (state / "0123.pid").write_text(str(bystander.pid))
        (state / "torn.pid").write_text("")
        async with pool_of(launcher) as (pool, _):
            await pool.adopt(wanted=())
        assert (orphan.is_running, is_alive(command.pid), is_alive(bystander.pid)) == (False, False, True)
        assert not list(state.glob("*.pid"))
    finally:
        bystander.kill()
        await bystander.wait()


def test_a_developers_own_configuration_file_still_applies(tmp_path):
    (own := tmp_path / "own.jsonc").write_text('{"model": "a/b"} // mine')
    assert instance_environment({"OPENCODE_CONFIG": str(own)})["OPENCODE_CONFIG_CONTENT"] == own.read_text()
    with pytest.raises(Problem, match="cannot be read"):
        instance_environment({"OPENCODE_CONFIG": str(tmp_path / "absent")})
