"""Fetches programs from conda-forge, once. An interrupted fetch leaves no partial installation."""

import asyncio
import hashlib
import os
import shutil
import stat
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import platformdirs

from infra.file_locks import try_lock
from models.failures import Problem

Report = Callable[[str], None]

_STALLED_SECONDS = 180
_NETWORK_SETTINGS = {"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"}
_PYTHON_SETTINGS = {"PATH", "HOME", "PYTHONPATH", "LD_LIBRARY_PATH"}


async def fetch_programs(name: str, specs: Sequence[str], report: Report) -> Path:
    """The prefix (with `bin/`) that holds `specs`. `name` is what the progress lines call them."""
    digest = hashlib.sha256("\n".join(sorted(specs)).encode()).hexdigest()[:8]
    prefix = programs_folder() / f"{name.lower()}-{digest}"
    try:
        if not prefix.is_dir():
            _make_public_folder(prefix.parent)
            with prefix.with_name(f"{prefix.name}.lock").open("a") as lock:
                await _wait_for(lock, name, report)
                if not prefix.is_dir():
                    await _install(name, specs, prefix, lock, report)
    except OSError as error:
        raise Problem(
            f"{name} cannot be installed in {prefix.parent} ({error.strerror}). "
            "Set XDG_CACHE_HOME to a folder that this user can write to."
        ) from None
    return prefix


def programs_folder() -> Path:
    """The user's cache folder, or the machine's for root, whose children run as users who must reach it."""
    cache = platformdirs.user_cache_path("repodesk")
    if os.geteuid() == 0 and not _open_to_all(cache):
        cache = platformdirs.site_cache_path("repodesk")
    return cache / "programs"


def _open_to_all(folder: Path) -> bool:
    folder = folder.resolve()
    return all(step.stat().st_mode & stat.S_IXOTH for step in (folder, *folder.parents) if step.exists())


def _make_public_folder(folder: Path) -> None:
    """Only the folders made here are opened to others, whatever the umask."""
    for step in reversed((folder, *folder.parents)):
        if not step.exists():
            step.mkdir(exist_ok=True)
            step.chmod(0o755)


async def _wait_for(lock: TextIO, name: str, report: Report) -> None:
    if not try_lock(lock):
        report(f"Waiting for another process to fetch {name}")
        while not try_lock(lock):  # noqa: ASYNC110 (a blocked thread could not be cancelled)
            await asyncio.sleep(0.1)


async def _install(name: str, specs: Sequence[str], prefix: Path, lock: TextIO, report: Report) -> None:
    report(f"Fetching {name} from conda-forge (only this once)")
    staging = prefix.with_name(f"{prefix.name}.partial")
    await asyncio.to_thread(shutil.rmtree, staging, ignore_errors=True)
    try:
        await _download(name, [str(staging), str(prefix), *specs], lock, report)
        (staging / "prefix").rename(prefix)
    finally:
        await asyncio.to_thread(shutil.rmtree, staging, ignore_errors=True)
    report(f"{name}: installed in {prefix}")


async def _download(name: str, arguments: list[str], lock: TextIO, report: Report) -> None:
    passed = _NETWORK_SETTINGS | _PYTHON_SETTINGS
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", str(Path(__file__).with_name("download.py")), *arguments),
        env={key: value for key, value in os.environ.items() if key.upper() in passed},
        pass_fds=[lock.fileno()],  # a download that outlives this process still keeps the next one waiting
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=PIPE,
        start_new_session=True,
    )
    assert process.stdout and process.stderr
    complaint = asyncio.create_task(process.stderr.read())
    try:
        with suppress(TimeoutError):
            while line := await asyncio.wait_for(process.stdout.readline(), _STALLED_SECONDS):
                report(f"{name}: {line.decode().strip()}")
            await process.wait()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        cause = " ".join((await complaint).decode(errors="replace").split())[:400]
        raise Problem(
            f"{name} could not be fetched from conda-forge: {cause or 'the download stalled'}\n"
            "It is needed only once. Check the network connection (HTTPS_PROXY is honoured) and try again."
        )
