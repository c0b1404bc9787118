"""The lasting faults of a small server. Each holds for as long as its block, and is then removed."""

import contextlib
import os
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from bench.soak.host import Host
from demo.model import refusals
from infra.embedded.temporal import TemporalFile
from models.conditions import ConditionKind
from tests.recovery.damage import zero_pages


@contextlib.asynccontextmanager
async def full_disk(host: Host) -> AsyncIterator[None]:
    host.disk.fill()
    yield
    host.disk.free()


@contextlib.asynccontextmanager
async def power_cut(host: Host) -> AsyncIterator[None]:
    """It leaves zeroed pages in Temporal's file. The boot is the machine's, and the only start there is."""
    await host.cut_power()
    zero_pages(TemporalFile(host.home).path, lose_log=True)
    await host.boot()
    yield


@contextlib.asynccontextmanager
async def damaged_mirror(host: Host) -> AsyncIterator[None]:
    for file in host.home.glob("mirrors/*/git/objects/*/*"):
        with contextlib.suppress(FileNotFoundError):
            file.chmod(0o600)
            os.truncate(file, file.stat().st_size // 2)
    yield


@contextlib.asynccontextmanager
async def revoked_bot_token(host: Host) -> AsyncIterator[None]:
    telegram = host.install.telegram
    token, telegram.token = telegram.token, "revoked"
    yield
    telegram.token = token


@contextlib.asynccontextmanager
async def revoked_github_token(host: Host) -> AsyncIterator[None]:
    github = host.install.github
    grant = github.grants.pop(github.token)
    yield
    github.grants[github.token] = grant


@contextlib.asynccontextmanager
async def revoked_provider_key(host: Host) -> AsyncIterator[None]:
    model = host.install.model
    key, model.api_key = model.api_key, "revoked"
    yield
    model.api_key = key


@contextlib.asynccontextmanager
async def busy_provider(host: Host) -> AsyncIterator[None]:
    for api in ("chat", "responses"):
        host.install.model.inject(api, refusals.gemini_unavailable(times=10**6))
    yield
    host.install.model.clear_faults()


@dataclass(frozen=True)
class Outage:
    strike: Callable[[Host], contextlib.AbstractAsyncContextManager[None]]
    alert: ConditionKind  # what the operator has to be told
    lasts: bool = True

    @property
    def name(self) -> str:
        return self.strike.__name__.replace("_", " ")


OUTAGES = [
    Outage(damaged_mirror, ConditionKind.MIRROR_REBUILT, lasts=False),
    Outage(full_disk, ConditionKind.DISK),
    Outage(revoked_bot_token, ConditionKind.BOT_TOKEN),
    Outage(power_cut, ConditionKind.TEMPORAL_REBUILT, lasts=False),
    Outage(revoked_github_token, ConditionKind.GITHUB_TOKEN),
    Outage(revoked_provider_key, ConditionKind.PROVIDER_KEY),
    Outage(busy_provider, ConditionKind.PROVIDER_UNAVAILABLE),
]
