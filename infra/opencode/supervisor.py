"""The parent process of an OpenCode server. When the server ends, it kills whatever the server left running.

OpenCode gives each command a process group of its own, so a crash would leave it to init. On Linux this
process adopts such orphans instead, also while RepoDesk is down. It runs as a script: it reads the server's
command as a line of JSON, prints the server's pid, and starts to supervise once its input is closed.
"""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36


def main() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    server = subprocess.Popen(json.loads(sys.stdin.readline()), stdin=subprocess.DEVNULL, stdout=sys.stderr)
    signal.signal(signal.SIGTERM, lambda *_: _send(server.pid, signal.SIGTERM))
    with contextlib.suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), b"%d\n" % server.pid)
    import psutil  # only now, because RepoDesk waits for the pid

    sys.stdin.read()  # until then the pid must stay the server's, even if that has ended
    with contextlib.suppress(ChildProcessError):
        while os.wait()[0] != server.pid:
            pass
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while left := psutil.Process().children(recursive=True):
        if not [process for process in left if _send(process.pid, signal.SIGKILL)]:
            break
        time.sleep(0.05)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _send(pid: int, number: signal.Signals) -> bool:
    """False for a process that is gone, or that became another user's through sudo."""
    try:
        os.kill(pid, number)
    except OSError:
        return False
    return True


if __name__ == "__main__":
    main()
