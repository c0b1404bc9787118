"""Reaches the Bot API through an HTTP or SOCKS5 proxy, which also resolves Telegram's name."""

from typing import Any

import aiohttp
from aiohttp.connector import Connection
from aiohttp_socks import ProxyConnector

from infra.telegram.library import AiohttpSession, TelegramAPIServer
from models.failures import NotSent
from models.telegram.types import TelegramCause


class _Tunnels(ProxyConnector):
    async def connect(self, *arguments: Any, **options: Any) -> Connection:
        """Opens the tunnel. No request is written before that, so any failure here is `NotSent`."""
        try:
            return await super().connect(*arguments, **options)
        except Exception:
            raise NotSent(TelegramCause.UNREACHABLE) from None


class ProxiedSession(AiohttpSession):
    def __init__(self, proxy: str, api: TelegramAPIServer) -> None:
        super().__init__(api=api)
        self._url = proxy
        self._http: aiohttp.ClientSession | None = None

    async def create_session(self) -> aiohttp.ClientSession:
        if self._http is None or self._http.closed:
            self._http = aiohttp.ClientSession(connector=_Tunnels.from_url(self._url, rdns=True))
        return self._http

    async def close(self) -> None:
        if self._http:
            await self._http.close()
