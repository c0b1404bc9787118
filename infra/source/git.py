"""Runs git: bounded, killed on cancellation, and ignoring outside configuration.

Git is never left to discover a repository, so a `.git` inside a work tree means nothing. It does read
`git_dir/config`: pass only a `git_dir` that RepoDesk created and that no repository code could write to.
"""

import asyncio
import base64
import contextlib
import os
import re
import signal
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from urllib.parse import urlsplit

from models.failures import CallFailed, Problem
from models.source import Remote

OUTPUT_LIMIT = 64 * 2**20
STDERR_LIMIT = 2**16

INHERITED = ("PATH", "TMPDIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH")
PROXIES = ("http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY")
ENVIRONMENT = {
    "HOME": os.devnull,  # curl would read ~/.netrc
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TEMPLATE_DIR": "",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": "false",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
}
CONFIGURATION = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    # Without these, git's memory grows with the size of the repository.
    "core.packedGitWindowSize": "16m",
    "core.packedGitLimit": "64m",
    "core.deltaBaseCacheLimit": "32m",
    "core.bigFileThreshold": "16m",
    "pack.threads": "1",
    "credential.helper": "",
    "fetch.recurseSubmodules": "false",
    "gc.autoDetach": "false",
    "maintenance.autoDetach": "false",
    "http.followRedirects": "false",  # the token would follow
    # Ends a stalled transfer even when RepoDesk was killed and can no longer time it out.
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
}


class Cause(StrEnum):
    NO_ACCESS = "no_access"
    MOVED = "moved"
    NO_SUCH_REF = "no_such_ref"
    CERTIFICATE = "certificate"
    UNREACHABLE = "unreachable"
    DISK_FULL = "disk_full"
    TIMEOUT = "timeout"
    TOO_LARGE = "too_large"
    FAILED = "failed"


SYMPTOMS = {
    Cause.DISK_FULL: r"No space left|Disk quota exceeded",
    Cause.NO_ACCESS: r"could not read Username|Authentication failed|error: 40[134]|repository .* not found",
    Cause.MOVED: r"error: 30\d",
    Cause.NO_SUCH_REF: r"couldn't find remote ref|not our ref|unadvertised object",
    Cause.CERTIFICATE: r"certificate",
    Cause.UNREACHABLE: r"unable to access|RPC failed|early EOF|hung up|unexpected disconnect",
}


class GitFailed(CallFailed):
    """Says why git failed, not whether a push took effect: only the remote knows that."""

    cause: Cause


@dataclass(frozen=True)
class Output:
    code: int
    stdout: bytes
    stderr: str
    cut: bool

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace").rstrip("\n")

    @property
    def cause(self) -> Cause:
        if self.cut:
            return Cause.TOO_LARGE
        return next((cause for cause, sign in SYMPTOMS.items() if re.search(sign, self.stderr)), Cause.FAILED)


async def git(
    *arguments: str | bytes | Path,
    git_dir: Path | None = None,
    work_tree: Path | None = None,
    remote: Remote | None = None,
    stdin: bytes = b"",
    config: Mapping[str, str] | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = 60,
    limit: int = OUTPUT_LIMIT,
    check: bool = True,
    holding: int | None = None,
) -> Output:
    """Runs one git command. Paths among the arguments are absolute, or relative to `work_tree`.

    With `remote`, the name `origin` stands for it; without, git cannot use the network. Git is stopped after
    `limit` bytes of output. That or a failure raises `GitFailed`, unless `check` is off. So does a timeout.
    `holding` is the descriptor of a file lock, which then lasts as long as git does.
    """
    environment = _environment(remote, config or {}) | dict(env or {})
    for name, path in (("GIT_DIR", git_dir), ("GIT_WORK_TREE", work_tree)):
        if path is not None:
            environment[name] = str(path.absolute())
    process = await _start(arguments, environment, work_tree, holding)
    try:
        async with asyncio.timeout(timeout):
            (stdout, cut), (stderr, _), _ = await asyncio.gather(
                _read(process, process.stdout, limit),
                _read(None, process.stderr, STDERR_LIMIT),
                _write(process.stdin, stdin),
            )
            code = await process.wait()
    except TimeoutError:
        raise GitFailed(Cause.TIMEOUT) from None
    finally:
        if process.returncode is None:
            _kill(process)
            await _drain(process)
    output = Output(code, stdout, _without_token(stderr.decode(errors="replace"), remote), cut)
    if check and (code or cut):
        raise GitFailed(output.cause)
    return output


def _environment(remote: Remote | None, config: Mapping[str, str]) -> dict[str, str]:
    environment = {name: os.environ[name] for name in INHERITED + PROXIES if name in os.environ} | ENVIRONMENT
    if authorities := os.environ.get("SSL_CERT_FILE"):
        environment.setdefault("GIT_SSL_CAINFO", authorities)
    environment["GIT_ALLOW_PROTOCOL"] = "https:http" if remote else "file"
    settings = CONFIGURATION | dict(config) | (_origin(remote) if remote else {})
    environment["GIT_CONFIG_COUNT"] = str(len(settings))
    for number, (name, value) in enumerate(settings.items()):
        environment[f"GIT_CONFIG_KEY_{number}"] = name
        environment[f"GIT_CONFIG_VALUE_{number}"] = value
    return environment


def _origin(remote: Remote) -> dict[str, str]:
    address = urlsplit(remote.clone_url)
    if address.scheme not in ("https", "http") or "@" in address.netloc:
        raise Problem(
            "The repository's clone address must be an HTTP or HTTPS one, without a password in it."
        )
    settings = {"remote.origin.url": remote.clone_url}
    if remote.token.get_secret_value():
        settings[f"http.{remote.clone_url}.extraHeader"] = f"Authorization: Basic {_credentials(remote)}"
    return settings


def _credentials(remote: Remote) -> str:
    return base64.b64encode(f"x-access-token:{remote.token.get_secret_value()}".encode()).decode()


def _without_token(text: str, remote: Remote | None) -> str:
    if remote is None or not (token := remote.token.get_secret_value()):
        return text
    return text.replace(_credentials(remote), "[token]").replace(token, "[token]")


async def _start(
    arguments: tuple[str | bytes | Path, ...],
    environment: Mapping[str, str],
    work_tree: Path | None,
    holding: int | None,
) -> asyncio.subprocess.Process:
    try:
        return await asyncio.create_subprocess_exec(
            "git",
            *map(os.fsencode, arguments),
            env=environment,
            cwd=work_tree or "/",
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            pass_fds=() if holding is None else (holding,),
            start_new_session=True,
            limit=2**20,
        )
    except FileNotFoundError:
        if work_tree and not work_tree.is_dir():
            raise
        raise Problem("Git is not installed where RepoDesk runs. Install git 2.32 or later.") from None


async def _read(
    stop_at_limit: asyncio.subprocess.Process | None, stream: asyncio.StreamReader | None, limit: int
) -> tuple[bytes, bool]:
    assert stream
    kept = bytearray()
    while chunk := await stream.read(2**20):
        kept += chunk[: limit + 1 - len(kept)]
        if len(kept) > limit and stop_at_limit:
            _kill(stop_at_limit)
    return bytes(memoryview(kept)[:limit]), len(kept) > limit


async def _write(stream: asyncio.StreamWriter | None, data: bytes) -> None:
    assert stream
    with contextlib.suppress(BrokenPipeError, ConnectionResetError), contextlib.closing(stream):
        if data and not stream.is_closing():
            stream.write(data)
            await stream.drain()


async def _drain(process: asyncio.subprocess.Process) -> None:
    """Discards the remaining output and waits: a process is not seen to end while its output is unread."""
    await asyncio.gather(_read(None, process.stdout, 0), _read(None, process.stderr, 0), process.wait())


def _kill(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
