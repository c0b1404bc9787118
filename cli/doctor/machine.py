"""Checks this machine: its programs, its clock and its disk."""

import asyncio
import contextlib
import shutil
import tempfile
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import AsyncIterator
from email.utils import parsedate_to_datetime
from pathlib import Path

import aiohttp

from activities.coding.host import CodingSettings
from activities.opencode.settings import OpenCodeSettings
from cli.doctor.findings import Finding, failed, ok, skipped, warning
from cli.doctor.installation import Installation
from infra.codex.launch import probe_codex
from infra.db import keys
from infra.review.ocr import fetched_ocr, ocr_prefix
from infra.sandbox.apparmor import apparmor_fix
from infra.sandbox.sandbox import APPARMOR_FIX, Sandbox
from models.failures import Problem
from models.providers.tables import Selection
from models.rows import now

_GIB = 2**30
_MOST_DRIFT_SECONDS = 30  # GitHub refuses an App whose clock is a minute off
_TELEGRAM = "https://api.telegram.org"


async def sandbox_and_codex(patient: Installation) -> AsyncIterator[Finding]:
    if shutil.which("git") is None:
        yield failed("git", "It is not installed, so no code can be read.", "Install git.")
    sandbox = Sandbox(hidden=[patient.settings.repodesk_home], tools=CodingSettings.load().coding_tool_paths)
    try:
        await sandbox.probe()
    except Problem as problem:
        program = Path(shutil.which("bwrap") or "/usr/bin/bwrap").resolve()
        fix = str(problem).replace(APPARMOR_FIX, apparmor_fix(str(program)))
        yield warning("sandbox", "Tasks and reviews cannot run on this machine.", fix)
        yield skipped("codex", "It needs the sandbox.")
        return
    yield ok("sandbox", "It runs a command.")
    try:
        await probe_codex(sandbox)
    except Problem as problem:
        yield warning("codex", "Tasks and reviews cannot run on this machine.", str(problem))
    else:
        yield ok("codex", "It starts in the sandbox.")


async def ocr(_: Installation) -> AsyncIterator[Finding]:
    if not ocr_prefix().is_dir():
        yield skipped("ocr", "The first review fetches it, from conda-forge and npm.")
    elif (program := fetched_ocr()) and (version := await _version(program, "version")):
        yield ok("ocr", version)
    else:
        yield warning("ocr", "It does not start.", f"Delete {ocr_prefix()}, to fetch it again.")


async def uses_opencode(patient: Installation) -> bool | None:
    """None if that depends on a database that could not be read."""
    if (chosen := OpenCodeSettings.load().opencode_enabled) is not None:
        return chosen
    if patient.settings.chat_model or not patient.settings.telegram_chat_id:
        return False
    return None if patient.is_unread else not await patient.rows(Selection)


async def opencode(patient: Installation) -> AsyncIterator[Finding]:
    settings = OpenCodeSettings.load()
    program = shutil.which(Path(settings.opencode_path).expanduser())
    is_on = settings.opencode_max_instances and await uses_opencode(patient)
    if is_on is None:
        yield patient.unchecked("opencode", "Whether it is in use")
    elif not is_on:
        yield skipped("opencode", "It is off on this machine.")
    elif program and (version := await _version(Path(program), "--version")):
        yield ok("opencode", f"Version {version}.")
    else:
        fix = "Install OpenCode, set OPENCODE_PATH to it, or set OPENCODE_ENABLED=false."
        yield failed("opencode", f"{settings.opencode_path} does not start.", fix)


async def _version(program: Path, option: str) -> str | None:
    try:
        process = await asyncio.create_subprocess_exec(
            program, option, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL
        )
    except OSError:
        return None
    try:
        said, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    return None if process.returncode else said.decode(errors="replace").strip().partition("\n")[0]


async def clock(patient: Installation) -> AsyncIterator[Finding]:
    drifts: dict[str, float] = {}
    if patient.db:
        async with patient.db.transaction() as tx:
            drifts["PostgreSQL"] = abs((await keys.clock(tx) - now()).total_seconds())
    if await patient.bot_token():
        with contextlib.suppress(aiohttp.ClientError, TimeoutError, KeyError, ValueError, TypeError):
            drifts["Telegram"] = await _drift_from(patient.settings.telegram_api_root or _TELEGRAM)
    if not drifts:
        yield skipped("clock", "There is nothing to compare it with.")
    elif drifts[worst := max(drifts, key=drifts.__getitem__)] > _MOST_DRIFT_SECONDS:
        fix = "Turn on time synchronization: `timedatectl set-ntp true`."
        yield failed("clock", f"It differs from {worst}'s by {drifts[worst]:.0f} s.", fix)
    else:
        yield ok("clock", f"It agrees with {' and '.join(drifts)}.")


async def _drift_from(url: str) -> float:
    async with aiohttp.request(
        "HEAD", url, allow_redirects=False, timeout=aiohttp.ClientTimeout(10)
    ) as reply:
        return abs((parsedate_to_datetime(reply.headers["Date"]) - now()).total_seconds())


async def disk(patient: Installation) -> AsyncIterator[Finding]:
    home = patient.settings.repodesk_home
    nearest = next(folder for folder in (home, *home.parents) if folder.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        fix = "Set REPODESK_HOME to a folder that belongs to this user."
        yield failed("disk", f"{nearest} cannot be written: {error.strerror}.", fix)
        return
    yield judge_space(home, shutil.disk_usage(nearest).free / _GIB)


def judge_space(home: Path, free: float) -> Finding:
    detail, fix = f"{free:.1f} GiB are free for {home}.", "Free some space, or shorten retention."
    return ok("disk", detail) if free >= 5 else (warning if free >= 1 else failed)("disk", detail, fix)
