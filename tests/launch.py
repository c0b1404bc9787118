"""Turns a freshly forked process into the `repodesk` command."""

import os
import sys


def repodesk(arguments, environment, folder, stdout, stderr):
    from cli.main import main

    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in ((1, stdout), (2, stderr)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    sys.argv = ["repodesk", *map(str, arguments)]
    main()
