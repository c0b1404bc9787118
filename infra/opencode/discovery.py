"""Finds the OpenCode servers that this user started by hand. It never sends them a signal."""

import asyncio
import os
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from pathlib import Path

import aiohttp
import psutil

from infra.opencode.client import OpenCodeClient

_PROGRAMS = {"opencode", "opencode.exe", ".opencode", "opencode-cli"}
_REACHED_BY_LOOPBACK = {"127.0.0.1", "0.0.0.0", "::"}


async def discover(
    http: aiohttp.ClientSession,
    in_scope: Callable[[Path], bool],
    own_ports: Container[int],
    password: str | None,
) -> list[OpenCodeClient]:
    """Contacts only OpenCode processes whose working folder is `in_scope`."""
    listeners = await asyncio.to_thread(lambda: sorted(set(_listeners(in_scope))))
    clients = [
        OpenCodeClient(http, port, str(folder), password)
        for folder, port in listeners
        if port not in own_ports
    ]
    healthy = await asyncio.gather(*(client.is_healthy() for client in clients))
    return [client for client, answers in zip(clients, healthy, strict=True) if answers]


def _listeners(in_scope: Callable[[Path], bool]) -> Iterator[tuple[Path, int]]:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() not in _PROGRAMS or process.uids().real != os.getuid():
                continue
            if not in_scope(folder := Path(process.cwd())):
                continue
            for each in process.net_connections("tcp"):
                if each.status == psutil.CONN_LISTEN and each.laddr.ip in _REACHED_BY_LOOPBACK:
                    yield folder, each.laddr.port
