"""Open Code Review says which files to review, and by which rules. It gets no network and no credentials."""

import asyncio
import os
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from infra.embedded.programs import Report, fetch_programs, programs_folder
from infra.sandbox.folder import WORK, WorkFolder, remove
from infra.sandbox.jobs import MIB, Job, Mount
from infra.source.locks import locked
from models.failures import Problem
from models.frozen import Frozen

T = TypeVar("T", bound=Frozen)

VERSION = "1.12.4"
_PACKAGE = f"@alibaba-group/open-code-review@{VERSION}"
_PROGRAM = "node_modules/@alibaba-group/ocr-*/bin/opencodereview"  # what the package's `ocr` starts
_INSTALL_SECONDS = 600
_FOR_NPM = (
    "HOME",
    "NPM_CONFIG_",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
)


class PlannedFile(Frozen):
    path: str
    exclude_reason: str = ""


class Preview(Frozen):
    reviewable_files: tuple[PlannedFile, ...] | None
    excluded_files: tuple[PlannedFile, ...] | None


class RuleGroup(Frozen):
    files: tuple[str, ...]
    rule: str


class _Rules(Frozen):
    groups: tuple[RuleGroup, ...] | None


class Ocr:
    """It reads its rules from the files that are checked out in the folder."""

    def __init__(self, program: Path, folder: WorkFolder) -> None:
        self._program, self._folder = program, folder

    async def preview(self, base: str, head: str) -> Preview:
        return await self._delegate(Preview, "preview", "--from", base, "--to", head)

    async def rules(self, paths: Sequence[str]) -> tuple[RuleGroup, ...]:
        return (await self._delegate(_Rules, "rule", "--", *paths)).groups or ()

    async def _delegate(self, shape: type[T], command: str, *arguments: str) -> T:
        folder = self._folder
        job = Job(
            [f"/opt/ocr/{self._program.name}", "delegate", command, "--format", "json", *arguments],
            [*folder.mounts(writable=False), Mount(self._program.parent, "/opt/ocr")],
            cwd=WORK,
            env={"OCR_NO_UPDATE": "1"},
            limits=folder.limits,
        )
        done = await folder.sandbox.run(job, keep=16 * MIB)
        if not done.ok:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
            why = f"it passed its {done.exceeded} limit" if done.exceeded else said
            raise Problem(f"Open Code Review could not plan the review: {why}")
        try:
            return shape.model_validate_json(done.stdout)
        except ValidationError:
            raise Problem("Open Code Review gave a plan that cannot be read.") from None


def ocr_prefix() -> Path:
    return programs_folder() / f"ocr-{VERSION}"


def fetched_ocr() -> Path | None:
    return next(ocr_prefix().glob(_PROGRAM), None)


async def fetch_ocr(report: Report) -> Path:
    """The program. A prefix that exists is whole, whatever was interrupted."""
    prefix = ocr_prefix()
    if not prefix.is_dir():
        node = await fetch_programs("Node.js", ["nodejs 22.*"], report)
        async with locked(prefix.with_name(f"{prefix.name}.lock")):
            if not prefix.is_dir():
                report("Fetching Open Code Review from npm (only this once)")
                await _install(node, prefix)
    if (program := fetched_ocr()) is None:
        raise Problem(f"Open Code Review is missing from {prefix}. Delete that folder, to fetch it again.")
    return program


async def _install(node: Path, prefix: Path) -> None:
    staging = prefix.with_name(f"{prefix.name}.partial")
    await remove(staging)
    passed = {name: value for name, value in os.environ.items() if name.upper().startswith(_FOR_NPM)}
    process = await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", 'umask 022; exec npm "$@"', "npm"),  # the sandbox's user has to read it
        *("install", "--prefix", staging, "--cache", staging / "cache", "--ignore-scripts"),
        *("--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error", _PACKAGE),
        env=passed | {"PATH": f"{node / 'bin'}:{os.defpath}"},
        cwd="/",
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=PIPE,
    )
    try:
        _, complaint = await asyncio.wait_for(process.communicate(), _INSTALL_SECONDS)
    except TimeoutError:
        complaint = b"the download stalled"
    finally:
        if process.returncode is None:
            process.kill()
    if await process.wait() or not any(staging.glob(_PROGRAM)):
        cause = complaint.decode(errors="replace").strip().partition("\n")[0][:200]
        raise Problem(
            f"Open Code Review could not be fetched from npm ({cause or 'no build for this machine'}). "
            "It is needed only once. Check the network connection and try again."
        )
    await remove(staging / "cache")
    staging.rename(prefix)
