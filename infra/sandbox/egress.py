"""The HTTP proxy through which set-up downloads. It connects only to allowed hosts."""

import asyncio
import base64
import contextlib
import ipaddress
import re
import socket
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator, Collection, Mapping
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import psutil

from infra.sandbox.jobs import DOOR_URL
from infra.sandbox.registries import IpAddress, Registries

PROXY_ENV = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), DOOR_URL)
_MOST_CONNECTIONS = 128
_MOST_REMEMBERED = 10
_CONNECT_SECONDS = 20
_PLAIN_HOST = re.compile(r"(?=.{1,100}$)[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_HEADER = re.compile(rb"[!-9;-~]+:.*")
_REPLACED_HEADERS = (b"host:", b"connection:", b"proxy-")


class _Denied(Exception):
    pass


class Egress:
    def __init__(
        self,
        registries: Registries,
        own_ports: Collection[int] = (),
        proxies: Mapping[str, str] | None = None,
    ) -> None:
        """`proxies` are the host's own, as `urllib.request.getproxies` gives them."""
        self.registries, self._own_ports, self._proxies = registries, own_ports, dict(proxies or {})
        self.refused: list[str] = []  # so that a failed set-up can say what to allow
        self.allowable: list[str] = []  # those of them that a policy could allow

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
        if not all(
            map(_HEADER.fullmatch, headers)
        ):  # after an empty line, a proxy would read a second request
            raise ValueError(headers)
        host, port, tunnels = url.hostname, url.port or 80, method == "CONNECT"
        proxy = self._proxy_for(host, port, "https" if tunnels else "http")
        async with asyncio.timeout(_CONNECT_SECONDS):
            upstream_reader, upstream = await self._connect(host, port, proxy)
        with contextlib.closing(upstream):
            authority = url.netloc.rpartition("@")[2]
            if tunnels:
                if proxy:
                    async with asyncio.timeout(_CONNECT_SECONDS):
                        await _open_tunnel(upstream_reader, upstream, authority, proxy)
                writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
                await asyncio.gather(_pipe(reader, upstream), _pipe(upstream_reader, writer))
            else:
                path = (f"http://{authority}" if proxy else "") + (url.path or "/")
                path += f"?{url.query}" if url.query else ""
                head = f"{method} {path} HTTP/1.1\r\nHost: {authority}\r\nConnection: close"
                kept = [line for line in headers if not line.lower().startswith(_REPLACED_HEADERS)]
                upstream.write(b"\r\n".join([head.encode(), *_credentials(proxy), *kept, b"", b""]))
                await _pipe(upstream_reader, writer)

    def _proxy_for(self, host: str, port: int, scheme: str) -> SplitResult | None:
        written = self._proxies.get(scheme) or self._proxies.get("all")
        if not written or proxy_bypass_environment(f"{host}:{port}", self._proxies):
            return None
        proxy = urlsplit(written if "://" in written else f"http://{written}")
        return proxy if proxy.scheme in ("http", "https") else None

    async def _connect(
        self, host: str, port: int, proxy: SplitResult | None
    ) -> tuple[StreamReader, StreamWriter]:
        """Connects to the proxy, or to the very address that was checked. A refused host is not looked up."""
        if not self.registries.names(host, port):
            raise self._refusal(host, port, allowable=True)
        try:
            if not (addresses := await self._admitted(host, port, needs_all=bool(proxy))):
                raise self._refusal(host, port, allowable=False)
        except socket.gaierror:
            if proxy is None:
                raise
            # Only the proxy can resolve it, so nothing here shows that it is public. A person has to list it.
            if not self.registries.lists(host, port):
                raise self._refusal(host, port, allowable=True) from None
        if proxy:
            secure = proxy.scheme == "https"
            return await asyncio.open_connection(
                proxy.hostname, proxy.port or (443 if secure else 80), ssl=secure
            )
        for address in addresses[:-1]:
            with contextlib.suppress(OSError):
                return await asyncio.open_connection(str(address), port)
        return await asyncio.open_connection(str(addresses[-1]), port)

    def _refusal(self, host: str, port: int, *, allowable: bool) -> _Denied:
        if len(self.refused) < _MOST_REMEMBERED and (shown := f"{host[:100]}:{port}") not in self.refused:
            self.refused.append(shown)
            if allowable and _PLAIN_HOST.fullmatch(host) and self.registries.policy_could_name(host, port):
                self.allowable.append(shown)
        return _Denied()

    async def _admitted(self, host: str, port: int, *, needs_all: bool) -> list[IpAddress]:
        """A proxy chooses among a name's addresses itself, so with one they must all be admitted."""
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        mine = {
            entry.address.partition("%")[0] for entries in psutil.net_if_addrs().values() for entry in entries
        }
        admitted = []
        for address in (ipaddress.ip_address(entry[4][0]) for entry in found):
            local = address.is_loopback or address.is_unspecified or str(address) in mine
            own = port in self._own_ports and (local or not address.is_global)
            if not own and self.registries.admits(address, port, local=local):
                admitted.append(address)
            elif needs_all:
                return []
        return admitted


async def _open_tunnel(
    reader: StreamReader, writer: StreamWriter, authority: str, proxy: SplitResult
) -> None:
    head = f"CONNECT {authority} HTTP/1.1\r\nHost: {authority}".encode()
    writer.write(b"\r\n".join([head, *_credentials(proxy), b"", b""]))
    if not re.match(rb"HTTP/1\.[01] 2\d\d", await reader.readuntil(b"\r\n\r\n")):
        raise ConnectionRefusedError


def _credentials(proxy: SplitResult | None) -> list[bytes]:
    if not (proxy and proxy.username):
        return []
    login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return [b"Proxy-Authorization: Basic " + base64.b64encode(login.encode())]


def _status(line: str) -> bytes:
    return f"HTTP/1.1 {line}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode()


async def _pipe(reader: StreamReader, writer: StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while chunk := await reader.read(256 * 1024):
            writer.write(chunk)
            await writer.drain()
