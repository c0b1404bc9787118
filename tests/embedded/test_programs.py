import asyncio
import os
import socket
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from infra.embedded.programs import fetch_programs
from models.failures import Problem
from tests.embedded.outside import ROOT, until

SMALL = ["tzdata"]


@pytest.fixture
def cache(monkeypatch):
    """An empty cache that is open to everyone, so that root uses it too."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        monkeypatch.setenv("XDG_CACHE_HOME", folder)
        yield Path(folder, "repodesk", "programs")


def leave_the_network(monkeypatch, proxy):
    for name in ("HTTPS_PROXY", "https_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)


async def test_two_starts_fetch_once_and_later_ones_need_neither_network_nor_solver(cache, monkeypatch):
    lines = []
    umask = os.umask(0o077)
    try:
        first, second = await asyncio.gather(
            *(fetch_programs("Zones", SMALL, lines.append) for _ in range(2))
        )
    finally:
        os.umask(umask)

    assert first == second
    assert [line.split()[0] for line in lines].count("Fetching") == 1
    zone = first / "share" / "zoneinfo" / "UTC"
    assert all(path.stat().st_mode & stat.S_IROTH for path in (zone, *zone.parents))
    assert [path for path in cache.iterdir() if path.is_dir()] == [first]

    again = f"""
import asyncio, sys
from infra.embedded.programs import fetch_programs
print(asyncio.run(fetch_programs("Zones", {SMALL}, print)), "rattler" in sys.modules)"""
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        leave_the_network(monkeypatch, refusing)
        output = await asyncio.to_thread(subprocess.check_output, [sys.executable, "-c", again], cwd=ROOT)
    assert output.decode() == f"{first} False\n"


async def test_without_a_network_the_problem_says_so(cache, monkeypatch):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        leave_the_network(monkeypatch, refusing)
        with pytest.raises(Problem, match=r"(?s)Zones could not be fetched.*network connection"):
            await fetch_programs("Zones", SMALL, print)
    assert not any(path.is_dir() for path in cache.iterdir())


async def test_an_interrupted_fetch_stops_its_download_and_the_next_one_succeeds(cache, monkeypatch):
    def downloads():
        return [child for child in psutil.Process().children() if str(cache) in " ".join(child.cmdline())]

    with socket.create_server(("127.0.0.1", 0)) as silent, monkeypatch.context() as offline:
        leave_the_network(offline, silent)
        fetching = asyncio.create_task(fetch_programs("Zones", SMALL, print))
        await until(downloads)
        fetching.cancel()
        await asyncio.wait([fetching])
    assert not downloads()
    left_by_a_kill = next(cache.glob("*.lock")).with_suffix(".partial") / "prefix"
    left_by_a_kill.mkdir(parents=True)
    (left_by_a_kill / "half").touch()

    prefix = await fetch_programs("Zones", SMALL, print)

    assert (prefix / "share" / "zoneinfo" / "UTC").exists()
    assert not (prefix / "half").exists()
