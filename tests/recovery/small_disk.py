"""A small disk of a test's own: a tmpfs that only the processes started inside its namespace can see."""

import contextlib
import errno
import os
import subprocess
from pathlib import Path

_IS_ROOT = os.geteuid() == 0


class SmallDisk:
    def __init__(self, path, megabytes, holder):
        self.path, self._bytes, self._holder = path, megabytes * 2**20, holder

    def enter(self, *command):
        """The command line that runs this command where the disk is mounted."""
        as_user = [] if _IS_ROOT else ["--user", "--preserve-credentials"]
        return ["nsenter", f"--target={self._holder.pid}", "--mount", *as_user, "--wd=.", *command]

    def outside(self, path):
        """How the test itself reaches a path on the disk."""
        return Path(f"/proc/{self._holder.pid}/root{path}")

    def fill(self, leaving=0):
        with self.outside(self.path / "filler").open("ab", buffering=0) as filler:
            disk = os.fstatvfs(filler.fileno())
            assert disk.f_blocks * disk.f_frsize == self._bytes, "this is not the small disk"
            try:
                while True:
                    filler.write(bytes(2**20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
            filler.truncate(filler.tell() - leaving)

    def free(self):
        self.outside(self.path / "filler").unlink()


@contextlib.contextmanager
def small_disk(path, megabytes):
    path.mkdir(exist_ok=True)
    as_user = [] if _IS_ROOT else ["--map-current-user", "--keep-caps"]
    script = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--mount", *as_user, "sh", "-c", script, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        yield SmallDisk(path, megabytes, holder)
