"""Lets a RepoDesk that runs as root start bubblewrap as an ordinary user.

That user cannot reach folders under a private home, so they are first bound to STAGE/0, STAGE/1, … in a
mount namespace that no other process sees. Usage: unroot.py UID SOURCE... -- PROGRAM ARGUMENT...
"""

import ctypes
import os
import sys

STAGE = "/tmp"
CLONE_NEWNS, MS_BIND, MS_REC, MS_PRIVATE = 0x20000, 0x1000, 0x4000, 0x40000


def stage(sources: list[str]) -> None:
    libc = ctypes.CDLL(None, use_errno=True)

    def check(result: int) -> None:
        if result != 0:
            sys.exit(f"root may not mount here: {os.strerror(ctypes.get_errno())}")

    def mount(source: str, target: str, kind: str, flags: int) -> None:
        check(libc.mount(source.encode(), target.encode(), kind.encode(), ctypes.c_ulong(flags), None))

    check(libc.unshare(CLONE_NEWNS))
    mount("none", "/", "", MS_REC | MS_PRIVATE)
    opened = [os.open(source, os.O_PATH) for source in sources]  # before STAGE covers any of them
    mount("tmpfs", STAGE, "tmpfs", 0)
    for number, descriptor in enumerate(opened):
        os.mkdir(f"{STAGE}/{number}")  # noqa: PTH102 - importing pathlib would double the start-up time
        mount(f"/proc/self/fd/{descriptor}", f"{STAGE}/{number}", "", MS_BIND | MS_REC)


def main() -> None:
    uid, split = int(sys.argv[1]), sys.argv.index("--")
    program = os.open(sys.argv[split + 1], os.O_RDONLY)
    stage(sys.argv[2:split])
    os.setgroups([])
    os.setgid(uid)
    os.setuid(uid)
    os.execve(program, sys.argv[split + 1 :], {})


if __name__ == "__main__":
    main()
