"""Runs the code of a released commit, taken from this repository's history."""

import io
import subprocess
import sys
import tarfile

from tests.compatibility.snapshot import PACKAGES, ROOT
from tests.install import Process

RELEASES = ["15566d0"]


def check_out(commit, folder):
    archive = subprocess.run(["git", "archive", commit, *PACKAGES], cwd=ROOT, check=True, capture_output=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def released_process(source):
    """A kind of `Process` for `Install.process`. It has today's libraries, as after a partial upgrade."""

    class ReleasedProcess(Process):
        async def start(self):
            command = [sys.executable, "-c", "from cli.main import main; main()", *map(str, self.arguments)]
            with self._stdout.open("a") as stdout, self._stderr.open("a") as stderr:
                self._process = subprocess.Popen(  # noqa: ASYNC220
                    command,
                    cwd=self._stdout.parent,
                    env=self.environment | {"PYTHONPATH": str(source)},
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            self.pid = self._process.pid
            return self

        @property
        def code(self):
            return self._process.poll()

    return ReleasedProcess
