"""An HTTP and a SOCKS5 proxy with a password (RFC 9110, 1928, 1929). Each leads to one local port only."""

import asyncio
import base64
import contextlib

USER, PASSWORD = "team", "p@ss/w#rd"


class Proxy:
    """`asked` lists the hosts that clients wanted."""

    def __init__(self, scheme, target_port):
        self.scheme, self.target_port = scheme, target_port
        self.port, self.asked, self._open = 0, [], set()

    def url(self, password=PASSWORD):
        return f"{self.scheme}://{USER}:{password}@127.0.0.1:{self.port}"

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", self.port)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._open:
            task.cancel()
        await asyncio.gather(*self._open, return_exceptions=True)

    async def _serve(self, reader, writer):
        self._open.add(asyncio.current_task())
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            if host := await (_http if self.scheme == "http" else _socks)(reader, writer):
                self.asked.append(host)
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target_port)
                await asyncio.gather(_relay(reader, far_writer), _relay(far_reader, writer))


async def _relay(reader, writer):
    with contextlib.closing(writer):
        while data := await reader.read(65536):
            writer.write(data)


async def _http(reader, writer):
    head = await reader.readuntil(b"\r\n\r\n")
    if base64.b64encode(f"{USER}:{PASSWORD}".encode()) not in head:
        writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
        return None
    writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
    return head.split()[1].decode().rpartition(":")[0]


async def _socks(reader, writer):
    async def field():
        return await reader.readexactly((await reader.readexactly(1))[0])

    await reader.readexactly(1)
    await field()  # the client's methods
    writer.write(b"\x05\x02")
    await reader.readexactly(1)
    is_known = (await field(), await field()) == (USER.encode(), PASSWORD.encode())
    writer.write(b"\x01\x00" if is_known else b"\x01\x01")
    if not is_known:
        return None
    is_name = (await reader.readexactly(4))[3] == 3
    host = (await field()).decode() if is_name else ".".join(map(str, await reader.readexactly(4)))
    await reader.readexactly(2)
    writer.write(b"\x05\x00\x00\x01" + bytes(6))
    return host
