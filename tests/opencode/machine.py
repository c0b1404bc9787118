"""A developer's machine for tests and benchmarks: the real OpenCode, a home of its own, and no network."""

import asyncio
import fcntl
import json
import os
import shutil
import signal
import subprocess
import termios
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs
import psutil
import pyte

from demo.model import ModelStandIn
from infra.opencode.client import OpenCodeClient, open_http
from tests.install import eventually, free_port

VERSION = "1.19.5"
_OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE", "EXTERNAL_SKILLS")


@cache
def program():
    if found := shutil.which("opencode"):
        return found
    prefix = platformdirs.user_cache_path("repodesk", ensure_exists=True) / f"opencode-{VERSION}"
    installed = prefix / "node_modules" / ".bin" / "opencode"
    with prefix.with_name("opencode.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists():
            command = ["npm", "install", "--prefix", prefix, "--no-audit", "--no-fund"]
            subprocess.run([*command, f"opencode-ai@{VERSION}"], check=True)
    return str(installed)


def free_ports(count):
    """Below the range from which the system hands out ports, so that no other test is given one."""
    start = 20_000 + free_port() % 1000 * 10
    return range(start, start + count)


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


@dataclass
class Machine:
    home: Path
    model: ModelStandIn
    environment: dict[str, str]

    def project(self, name, config=None):
        folder = self.home / "code" / name
        folder.mkdir(parents=True)
        if config:
            (folder / "opencode.json").write_text(json.dumps(config))
        return folder

    @asynccontextmanager
    async def terminal(self, folder, port=None):
        """A server as a developer starts one by hand. Yields a client of it, and its process."""
        port = port or free_port()
        process = await asyncio.create_subprocess_exec(
            *(program(), "serve", "--port", str(port)),
            cwd=folder,
            env=self.environment,
            stdout=subprocess.DEVNULL,
        )
        try:
            async with open_http() as http:
                client = OpenCodeClient(http, port, str(folder), None)
                await eventually(lambda: client.is_healthy(within=0.5))
                yield client, process
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    @asynccontextmanager
    async def terminal_interface(self, folder):
        """OpenCode's real terminal interface, on a pseudo-terminal."""
        port, (ours, theirs), loop = free_port(), os.openpty(), asyncio.get_running_loop()
        termios.tcsetwinsize(theirs, (40, 140))
        process = await asyncio.create_subprocess_exec(
            *(program(), "--port", str(port)),
            cwd=folder,
            env=self.environment | {"TERM": "xterm-256color", "PWD": str(folder)},
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
            start_new_session=True,
        )
        try:
            async with open_http() as http:
                screen = Screen(ours, OpenCodeClient(http, port, str(folder), None))
                loop.add_reader(ours, screen.read)
                await screen.shows("Ask anything")
                yield screen
        finally:
            loop.remove_reader(ours)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
            os.close(ours)
            os.close(theirs)


class Screen:
    def __init__(self, descriptor, client):
        self.client = client
        self._descriptor, self._terminal = descriptor, pyte.Screen(140, 40)
        self._stream = pyte.ByteStream(self._terminal)

    def read(self):
        self._stream.feed(os.read(self._descriptor, 65536))

    def press(self, keys):
        os.write(self._descriptor, keys.encode())

    async def submit(self, text):
        self.press(text)
        await self.shows(text)
        self.press("\r")

    async def shows(self, words):
        try:
            await eventually(lambda: any(words in line for line in self._terminal.display), timeout=120)
        except TimeoutError:
            raise AssertionError("\n".join([f"no {words!r} in", *self._terminal.display])) from None


@asynccontextmanager
async def developer_machine(home):
    """Its proxy refuses and records whatever OpenCode would fetch from the network."""
    fetched = []

    async def refuse(reader, writer):
        fetched.append(await reader.readline())
        writer.close()

    async with ModelStandIn() as model, await asyncio.start_server(refuse, "127.0.0.1", 0) as proxy:
        model.default = "Noted."
        model.models["second"] = {}
        _configure(home, model)
        address = f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        environment = {
            "HOME": str(home),
            "PATH": os.environ["PATH"],
            "HTTP_PROXY": address,
            "HTTPS_PROXY": address,
            "NO_PROXY": "127.0.0.1,localhost",
            "npm_config_offline": "true",
            **{f"OPENCODE_DISABLE_{feature}": "1" for feature in _OFF},
        }
        yield Machine(home.resolve(), model, environment)
    assert not fetched, f"OpenCode tried to reach the network: {fetched}"


def _configure(home, model):
    folder = home / ".config" / "opencode"
    # With these two, OpenCode takes its plugin package for installed and starts no npm install.
    (folder / "node_modules").mkdir(parents=True)
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    (folder / "package-lock.json").write_text(json.dumps(lock))
    # On a slow machine it would download ripgrep to list files. No test searches, so this one finds nothing.
    ripgrep = home / ".cache" / "opencode" / "bin" / "rg"
    ripgrep.parent.mkdir(parents=True)
    ripgrep.write_text("#!/bin/sh\nexit 1\n")
    ripgrep.chmod(0o755)
    sees = {"modalities": {"input": ["text", "image"], "output": ["text"]}}
    priced = {"limit": {"context": 200_000, "output": 8000}, "cost": {"input": 3, "output": 15}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": model.base_url, "apiKey": model.api_key},
        "models": {model.model: sees, "second": sees | priced},
    }
    config = {
        "provider": {"local": provider},
        "enabled_providers": ["local"],
        "model": f"local/{model.model}",
        "agent": {"title": {"disable": True}},
        "snapshot": False,
    }
    (folder / "opencode.json").write_text(json.dumps(config))


class Relay:
    """A loopback port in front of a server, whose connections a test can cut."""

    def __init__(self, target):
        self.target = target
        self.open = True
        self.drops = None  # a call whose first line holds these bytes never arrives
        self._writers = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._carry, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self.cut()
        self._server.close()

    def cut(self):
        self.open = False
        for writer in self._writers:
            writer.transport.abort()

    async def _carry(self, reader, writer):
        first_line = await reader.readline()
        if not self.open or (self.drops and self.drops in first_line):
            return writer.transport.abort()
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target)
        far_writer.write(first_line)
        self._writers |= {writer, far_writer}
        await asyncio.gather(_pipe(reader, far_writer), _pipe(far_reader, writer))
        self._writers -= {writer, far_writer}
        return None


async def _pipe(reader, writer):
    with suppress(ConnectionError):
        while chunk := await reader.read(65536):
            writer.write(chunk)
    writer.close()
