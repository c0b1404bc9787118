"""Turns a freshly forked process into the `repodesk` command."""

import multiprocessing
import os
import signal
import sys
import threading


def repodesk(arguments, environment, folder, stdout, stderr):
    from cli.main import main

    os.setsid()
    threading.Thread(target=_end_with_the_tests, daemon=True).start()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in ((1, stdout), (2, stderr)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    sys.argv = ["repodesk", *map(str, arguments)]
    main()


def _end_with_the_tests():
    multiprocessing.parent_process().join()
    os.killpg(0, signal.SIGKILL)
