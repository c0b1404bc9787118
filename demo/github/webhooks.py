"""Signed deliveries. As on GitHub, one that fails is not sent again unless someone asks."""

from __future__ import annotations

import asyncio
import hmac
import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import aiohttp

from demo.github.wire import Json

if TYPE_CHECKING:
    from demo.github.apps import App

ALWAYS_SENT = ("installation", "installation_repositories", "github_app_authorization", "ping")


@dataclass(eq=False)
class Delivery:
    app: App = field(repr=False)
    event: str
    payload: Json = field(repr=False)
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    statuses: list[int] = field(default_factory=list)  # of each attempt; 0 when nobody answered


class Webhooks:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.deliveries: list[Delivery] = []
        self.paused = False  # deliveries are recorded only, for a test to `deliver` late, or never
        self._changed = changed
        self._in_order = asyncio.Lock()
        self._sending: set[asyncio.Task[int]] = set()

    def send(self, app: App, event: str, payload: Json) -> None:
        if not app.webhook_url or not (app.events is None or event in (*app.events, *ALWAYS_SENT)):
            return
        delivery = Delivery(app, event, payload)
        self.deliveries.append(delivery)
        if not self.paused:
            task = asyncio.create_task(self.deliver(delivery))
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)

    async def deliver(self, delivery: Delivery) -> int:
        """Sends a delivery, or sends it again under the same id."""
        body = json.dumps(delivery.payload).encode()
        signature = hmac.new(delivery.app.webhook_secret.encode(), body, "sha256").hexdigest()
        headers = {
            "Content-Type": "application/json",
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Delivery": delivery.id,
            "X-Hub-Signature-256": f"sha256={signature}",
        }
        url, patience = delivery.app.webhook_url or "", aiohttp.ClientTimeout(total=10)
        async with self._in_order:
            try:
                async with aiohttp.request(
                    "POST", url, data=body, headers=headers, timeout=patience
                ) as reply:
                    delivery.statuses.append(reply.status)
            except (aiohttp.ClientError, TimeoutError):
                delivery.statuses.append(0)
        self._changed()
        return delivery.statuses[-1]

    async def settled(self) -> None:
        """Returns when everything sent so far has been answered."""
        await asyncio.gather(*self._sending)

    def close(self) -> None:
        for task in self._sending:
            task.cancel()
