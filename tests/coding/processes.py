"""Watches for the processes that a test started in a sandbox, by the name that it gave them."""

import asyncio

import psutil


def running_with(name):
    return [p for p in psutil.process_iter(["cmdline"]) if (p.info["cmdline"] or [""])[0] == name]


async def eventually(condition, timeout=120):
    async with asyncio.timeout(timeout):
        while not (found := condition()):  # noqa: ASYNC110 - other processes raise no event
            await asyncio.sleep(0.05)
    return found
