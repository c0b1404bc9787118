"""Builds bubblewrap's command line: the system's programs, and only the folders that the job names."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from infra.sandbox import unroot
from infra.sandbox.jobs import DOOR_PORT, HOME, MIB, NICENESS, Job, Mount

# Unassigned on Debian and by systemd. Not `nobody`, who may own other things on this machine.
UNPRIVILEGED_ID = 65533
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"

_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64")
# /etc as a whole holds credentials, such as those of package managers.
_ETC = (
    *("alternatives", "ld.so.*", "localtime", "os-release", "mime.types", "protocols", "services"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "pki/ca-trust", "pki/tls/certs"),
    *("fonts", "java-*", "maven/m2.conf", "maven/logging"),
)
_SYSTEM_SECRETS = (Path("/usr/etc"), Path("/usr/local/etc"))
# The sandbox has folders of its own here, which cover whatever the host has.
_OWN_FOLDERS = (HOME, "/tmp", "/dev", "/proc", "/work", "/origin", "/context", "/codex", "/opt/codex")
_HERE = Path(__file__).parent
_PYTHON = Path(sys.executable).resolve()


def command_line(
    program: str, job: Job, tools: Sequence[Path], hidden: Sequence[Path], channel_fd: int
) -> list[str]:
    shared = [folder for folder in (Path(sys.base_prefix).resolve(), *tools) if not _in_system(folder)]
    mounts = [Mount(_HERE / "etc", "/etc/sandbox"), *(Mount(path, str(path)) for path in shared), *job.mounts]
    sources = [str(mount.source) for mount in mounts]
    launcher: list[str] = []
    if os.geteuid() == 0:
        launcher = [str(_PYTHON), "-I", "-S", unroot.__file__, str(UNPRIVILEGED_ID), *sources, "--"]
        sources = [f"{unroot.STAGE}/{number}" for number in range(len(sources))]
    limits = job.limits
    numbers = (
        channel_fd,
        DOOR_PORT if job.door else 0,
        limits.memory_bytes,
        limits.processes,
        limits.disk_bytes,
    )
    return [
        *launcher,
        program,
        *("--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent", "--new-session"),
        *("--uid", "1000", "--gid", "1000", "--hostname", "sandbox", "--cap-drop", "ALL"),
        *_system(),
        *_mounts(mounts, sources),
        *_covers([*hidden, *_SYSTEM_SECRETS], shared),
        *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", job.cwd),
        *_environment(job, tools),
        *("--", str(_PYTHON), "-I", "-S", "-c", (_HERE / "entry.py").read_text()),
        *map(str, (*numbers, NICENESS)),
        *job.argv,
    ]


def covering_folder(tools: Path, hidden: Sequence[Path] = ()) -> Path | None:
    """The folder that would hide this folder of programs in the sandbox, or that it would hide."""
    own = [Path(folder) for folder in _OWN_FOLDERS]
    above = [*own, *_SYSTEM_SECRETS, *(path.resolve() for path in hidden)]
    covering = [folder for folder in above if tools.is_relative_to(folder)]
    return next(iter(covering + [folder for folder in own if folder.is_relative_to(tools)]), None)


def _in_system(path: Path) -> bool:
    return any(path.is_relative_to(f"/{name}") for name in _SYSTEM)


def _system() -> Iterator[str]:
    for path in (Path("/", name) for name in _SYSTEM):
        if path.is_symlink():
            yield from ("--symlink", str(path.readlink()), str(path))
        else:
            yield from ("--ro-bind-try", str(path), str(path))
    for pattern in _ETC:
        for path in Path("/etc").glob(pattern):
            yield from ("--ro-bind-try", str(path), str(path))
    for name in ("passwd", "group", "hosts"):
        yield from ("--symlink", f"sandbox/{name}", f"/etc/{name}")
    yield from ("--proc", "/proc", "--dev", "/dev")
    for scratch in ("/dev/shm", "/tmp", HOME):  # in memory, unless the job mounts a folder there
        yield from ("--size", str(256 * MIB), "--tmpfs", scratch)


def _mounts(mounts: Sequence[Mount], sources: Sequence[str]) -> Iterator[str]:
    for mount, source in zip(mounts, sources, strict=True):
        yield from ("--bind" if mount.writable else "--ro-bind", source, mount.target)


def _covers(hidden: Sequence[Path], shared: Sequence[Path]) -> Iterator[str]:
    """The bubblewrap arguments that hide these paths.

    RepoDesk's own files may lie inside a shared folder, as under /usr/src in a container.
    """
    for path in (path.resolve() for path in hidden if path.exists()):
        if _in_system(path) or any(path.is_relative_to(folder) for folder in shared):
            if path.is_dir():
                yield from ("--tmpfs", str(path), "--remount-ro", str(path))
            else:
                yield from ("--ro-bind", "/dev/null", str(path))


def _environment(job: Job, tools: Sequence[Path]) -> Iterator[str]:
    programs = [str(folder / "bin" if (folder / "bin").is_dir() else folder) for folder in tools]
    path = ":".join([*programs, SYSTEM_PATH, str(_PYTHON.parent)])
    usual = {"PATH": path, "HOME": HOME, "USER": "sandbox", "LANG": "C.UTF-8", "CI": "true", "NO_COLOR": "1"}
    yield "--clearenv"
    for name, value in {**usual, **job.env}.items():
        yield from ("--setenv", name, value)
