"""Installs the programs that the tests need, so that one command runs them on a fresh machine."""

import asyncio
import os
import shutil
import subprocess

import pytest

from infra.embedded.programs import fetch_programs

_DEBIAN_PACKAGES = {"git": "git", "chromium": "chromium", "bwrap": "bubblewrap"}


def install_missing():
    if missing := [package for program, package in _DEBIAN_PACKAGES.items() if not shutil.which(program)]:
        _apt_install(missing)
    if not shutil.which("npm"):
        node = asyncio.run(fetch_programs("Node.js", ["nodejs 22.*"], print))
        os.environ["PATH"] += f"{os.pathsep}{node / 'bin'}"


def _apt_install(packages):
    if not shutil.which("apt-get"):
        raise pytest.UsageError(f"The tests need {', '.join(packages)}. Install that, and run them again.")
    print(f"Installing {', '.join(packages)} with apt-get")
    apt = [*["sudo"] * (os.geteuid() != 0), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "-y", "--no-install-recommends", *packages], check=True)
