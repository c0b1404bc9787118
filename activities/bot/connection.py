"""This process's connection to its bot. The token can be missing at first, and can change while it runs."""

import asyncio

from infra.telegram.client import Telegram
from models.failures import NotSent
from models.telegram.bot import BotCause


class Bot:
    def __init__(self, token: str | None, api_root: str | None, proxy: str | None = None) -> None:
        self._api_root, self._proxy = api_root, proxy
        self._clients: list[Telegram] = []  # earlier ones stay open for the calls that they have in flight
        self.token = ""
        self.replaced = asyncio.Event()
        if token:
            self.adopt(token)

    @property
    def client(self) -> Telegram:
        if not self._clients:
            raise NotSent(BotCause.NO_TOKEN)
        return self._clients[-1]

    def adopt(self, token: str) -> None:
        self._clients.append(Telegram(token, self._api_root, self._proxy))
        self.token = token
        self.replaced.set()
        self.replaced = asyncio.Event()

    async def close(self) -> None:
        for client in self._clients:
            await client.close()
