"""The egress proxy for the prepare stage, which allows only the operator's package registries."""

import asyncio
import contextlib
import ipaddress
import socket
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator, Collection
from urllib.parse import urlsplit

import psutil

from infra.sandbox.jobs import DOOR_URL
from infra.sandbox.registries import IpAddress, Registries

PROXY_ENV = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), DOOR_URL)
_MOST_CONNECTIONS = 128
_MOST_REMEMBERED = 10
_CONNECT_SECONDS = 20
_REPLACED_HEADERS = (b"host:", b"connection:", b"proxy-")


class _Denied(Exception):
    pass


class Egress:
    def __init__(self, registries: Registries, own_ports: Collection[int] = ()) -> None:
        self._registries, self._own_ports = registries, own_ports
        self.refused: list[str] = []  # so that a failed set-up can say what to allow

    @contextlib.asynccontextmanager
    async def door(self, listener: socket.socket) -> AsyncIterator[None]:
        connections: set[asyncio.Task[None]] = set()

        def accept(reader: StreamReader, writer: StreamWriter) -> None:
            if len(connections) >= _MOST_CONNECTIONS:
                writer.close()
                return
            connection = asyncio.create_task(self._serve(reader, writer))
            connections.add(connection)
            connection.add_done_callback(connections.discard)

        server = await asyncio.start_server(accept, sock=listener.dup())
        try:
            yield
        finally:
            server.close()
            for connection in connections:
                connection.cancel()

    async def _serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        with contextlib.closing(writer):
            try:
                await self._forward(reader, writer)
            except _Denied:
                writer.write(_status("403 Not a registry that this RepoDesk allows"))
            except (ValueError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
                writer.write(_status("400 Expected CONNECT, or GET with a full address"))
            except OSError:
                writer.write(_status("502 The registry cannot be reached"))

    async def _forward(self, reader: StreamReader, writer: StreamWriter) -> None:
        request, *headers = (await reader.readuntil(b"\r\n\r\n")).strip().splitlines()
        method, target, _ = request.decode("ascii").split()
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        if not url.hostname or not (
            method == "CONNECT" or (method in ("GET", "HEAD") and url.scheme == "http")
        ):
            raise ValueError(method)
        async with asyncio.timeout(_CONNECT_SECONDS):
            upstream_reader, upstream = await self._connect(url.hostname, url.port or 80)
        with contextlib.closing(upstream):
            if method == "CONNECT":
                writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
                await asyncio.gather(_pipe(reader, upstream), _pipe(upstream_reader, writer))
            else:
                path = (url.path or "/") + (f"?{url.query}" if url.query else "")
                head = (
                    f"{method} {path} HTTP/1.1\r\nHost: {url.netloc.rpartition('@')[2]}\r\nConnection: close"
                )
                kept = [line for line in headers if not line.lower().startswith(_REPLACED_HEADERS)]
                upstream.write(b"\r\n".join([head.encode(), *kept, b"", b""]))
                await _pipe(upstream_reader, writer)

    async def _connect(self, host: str, port: int) -> tuple[StreamReader, StreamWriter]:
        """Connects to the very address that was checked. A host that is not named is not even looked up."""
        addresses = await self._admitted(host, port) if self._registries.names(host, port) else []
        if not addresses:
            if len(self.refused) < _MOST_REMEMBERED and (shown := f"{host[:100]}:{port}") not in self.refused:
                self.refused.append(shown)
            raise _Denied
        for address in addresses[:-1]:
            with contextlib.suppress(OSError):
                return await asyncio.open_connection(str(address), port)
        return await asyncio.open_connection(str(addresses[-1]), port)

    async def _admitted(self, host: str, port: int) -> list[IpAddress]:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        mine = {
            entry.address.partition("%")[0] for entries in psutil.net_if_addrs().values() for entry in entries
        }
        admitted = []
        for address in (ipaddress.ip_address(entry[4][0]) for entry in found):
            local = address.is_loopback or address.is_unspecified or str(address) in mine
            own = port in self._own_ports and (local or not address.is_global)
            if not own and self._registries.admits(address, port, local=local):
                admitted.append(address)
        return admitted


def _status(line: str) -> bytes:
    return f"HTTP/1.1 {line}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode()


async def _pipe(reader: StreamReader, writer: StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while chunk := await reader.read(256 * 1024):
            writer.write(chunk)
            await writer.drain()
