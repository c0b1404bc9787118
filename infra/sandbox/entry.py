"""The first program inside a sandbox: it sets the limits, reports to RepoDesk, and becomes the job.

It runs as `python -I -S -c`, with nothing but the standard library, and before any repository code.
"""

import contextlib
import os
import resource
import signal
import socket
import sys


def lower(kind: int, wanted: int) -> None:
    hard = resource.getrlimit(kind)[1]
    value = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    resource.setrlimit(kind, (value, value))


def give_way(niceness: int) -> None:
    """Lowers the job's CPU priority and makes it the first to be killed for memory, so chat comes first."""
    os.nice(niceness)
    with contextlib.suppress(OSError):
        os.write(os.open("/proc/self/oom_score_adj", os.O_WRONLY), b"1000")


def main() -> None:
    channel_fd, door_port, memory, processes, disk, niceness = map(int, sys.argv[1:7])
    lower(resource.RLIMIT_DATA, 2 * memory)  # a backstop for what grows between two looks of the watchdog
    lower(resource.RLIMIT_NPROC, processes)
    lower(resource.RLIMIT_FSIZE, disk)
    lower(resource.RLIMIT_CORE, 0)
    doors = [socket.create_server(("127.0.0.1", door_port))] if door_port else []
    with socket.socket(fileno=channel_fd) as channel:
        socket.send_fds(channel, [b"."], [door.fileno() for door in doors])
        if not channel.recv(1):  # RepoDesk died before the sandbox was tied to its life
            sys.exit(1)
    give_way(niceness)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(sys.argv[7], sys.argv[7:])
    except OSError as error:
        print(f"{sys.argv[7]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    main()
