"""Watches for the processes that a test started in a sandbox, by the name that it gave them."""

import psutil


def running_with(name):
    return [p for p in psutil.process_iter(["cmdline"]) if (p.info["cmdline"] or [""])[0] == name]
