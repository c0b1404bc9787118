import asyncio
import os
import stat
from contextlib import suppress
from urllib.parse import urlsplit

import asyncpg
import psutil
import pytest

from infra.embedded.children import Child
from infra.embedded.postgres import embedded_postgres
from models.failures import Problem
from tests.embedded.outside import alive, ask, until


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("closed") / "home"


async def test_the_database_is_durable_private_and_speaks_every_script(home):
    async with embedded_postgres(home, print) as url:
        assert (await ask(url, "SHOW server_version")).startswith("17.")
        assert await ask(url, "SELECT lower('ПРИВЕТ') || length('😀')") == "привет1"
        assert [await ask(url, f"SHOW {name}") for name in ("fsync", "synchronous_commit")] == ["on", "on"]
        assert await ask(url, "SHOW listen_addresses") == "127.0.0.1"
        with pytest.raises(asyncpg.InvalidPasswordError):
            await ask(url.replace(urlsplit(url).password, "wrong"), "SELECT 1")
    for folder in (home.parent, home, home / "postgres"):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


async def test_a_failing_row_stays_out_of_the_log(home):
    async with embedded_postgres(home, print) as url:
        await ask(url, "CREATE TABLE said (words text PRIMARY KEY)")
        with pytest.raises(asyncpg.UniqueViolationError):
            await ask(url, "INSERT INTO said VALUES ('in confidence'), ('in confidence')")
    log = (home / "logs" / "postgresql.log").read_text()
    assert "said_pkey" in log
    assert "in confidence" not in log


async def test_a_killed_server_returns_on_its_port_even_if_a_busy_backend_outlives_it(home):
    lines = []
    async with embedded_postgres(home, lines.append) as url:
        await ask(url, "CREATE TABLE committed AS SELECT 7 AS number")
        busy = await asyncpg.connect(url)
        backend = psutil.Process(busy.get_server_pid())
        backend.suspend()

        Child("PostgreSQL", home).find().kill()

        await until(lambda: "PostgreSQL is running again" in lines)
        assert await ask(url, "SELECT number FROM committed") == 7
        assert not alive(backend)
        busy.terminate()


async def test_a_pid_file_that_names_a_living_stranger_does_not_stop_the_start(home):
    async with embedded_postgres(home, print):
        pid_file = home / "postgres" / "data" / "postmaster.pid"
        _, *rest = pid_file.read_text().splitlines(keepends=True)
    owner = pid_file.parent.stat().st_uid
    stranger = psutil.Popen(["sleep", "600"], user=owner)
    try:
        pid_file.write_text("".join([f"{stranger.pid}\n", *rest]))
        os.chown(pid_file, owner, -1)

        async with embedded_postgres(home, print) as url:
            assert await ask(url, "SELECT 1") == 1
        assert alive(stranger)
    finally:
        stranger.kill()
        stranger.wait()


async def test_a_server_that_cannot_start_names_a_log_that_says_why(home):
    async with embedded_postgres(home, print):
        settings = home / "postgres" / "data" / "postgresql.auto.conf"
    settings.write_text("work_mem = plenty")
    try:
        with pytest.raises(Problem, match="PostgreSQL stopped while starting") as problem:
            await embedded_postgres(home, print).__aenter__()
    finally:
        settings.write_text("")
    log = home / "logs" / "postgresql.log"
    assert str(log) in str(problem.value)
    assert "work_mem" in str(problem.value)


async def test_a_database_whose_creation_was_killed_is_created_again(tmp_path):
    starting = asyncio.create_task(embedded_postgres(tmp_path, print).__aenter__())
    await until((tmp_path / "postgres" / "partial" / "global" / "pg_control").exists)
    initdb = Child("PostgreSQL", tmp_path).find()
    initdb.suspend()
    for process in (*initdb.children(recursive=True), initdb):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    with pytest.raises(Problem, match="could not be set up"):
        await starting

    async with embedded_postgres(tmp_path, print) as url:
        assert await ask(url, "SELECT 1") == 1
