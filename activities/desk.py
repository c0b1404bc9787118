"""`Desk`: the settings, database and clients of one running installation, passed to every step."""

import contextlib
import socket
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar, cast

from activities.bot.connection import Bot
from activities.delivery.outbox import Outbox
from activities.ledger import RENEW_SECONDS, Ledger
from infra.background import Background
from infra.crypto import Vault, open_vault
from infra.db.database import Database
from infra.disk import MB
from infra.environment import FromEnvironment
from infra.github.client import GitHub
from infra.llm.client import ModelClient
from infra.settings import Settings
from infra.source.mirror import MirrorLimits
from infra.source.mirrors import Mirrors
from infra.telegram.client import Telegram
from infra.temporal.jobs import Jobs
from models.jobs import Queue

if TYPE_CHECKING:
    from activities.catalog import Catalog

S = TypeVar("S", bound=FromEnvironment)
T = TypeVar("T")


@dataclass(frozen=True)
class Desk:
    settings: Settings
    catalog: "Catalog"
    db: Database
    vault: Vault
    ledger: Ledger
    jobs: Jobs
    outbox: Outbox
    bot: Bot
    github: GitHub
    models: ModelClient
    mirrors: Mirrors
    background: Background
    cleanup: contextlib.AsyncExitStack
    _shared: dict[object, Any] = field(default_factory=dict)

    @property
    def telegram(self) -> Telegram:
        """The Telegram client. Do not keep it: the token can change. Raises `NotSent` while there is none."""
        return self.bot.client

    def configured(self, kind: type[S]) -> S:
        """A feature's own settings, read once."""
        if kind not in self._shared:
            self._shared[kind] = kind.load()
        return cast(S, self._shared[kind])

    def shared(self, make: Callable[["Desk"], T]) -> T:
        """This process's one instance of something that a feature keeps, such as a pool of connections."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return cast(T, self._shared[make])

    def forget(self, make: Callable[["Desk"], object]) -> None:
        """The next `shared` makes it anew."""
        self._shared.pop(make, None)

    def host_queue(self, queue: Queue) -> str:
        """The task queue for steps that need this machine's disk or processes."""
        return self.jobs.task_queue(f"{queue}@{socket.gethostname()}")


@contextlib.asynccontextmanager
async def open_desk(settings: Settings, catalog: "Catalog", db: Database, jobs: Jobs) -> AsyncIterator[Desk]:
    vault, token = open_vault(settings), settings.telegram_bot_token
    limits = MirrorLimits(settings.mirror_max_mb * MB, settings.min_free_disk)
    async with contextlib.AsyncExitStack() as cleanup:
        desk = Desk(
            settings=settings,
            catalog=catalog,
            db=db,
            vault=vault,
            ledger=Ledger(db, vault),
            jobs=jobs,
            outbox=Outbox(jobs, vault),
            bot=Bot(
                token.get_secret_value() if token else None, settings.telegram_api_root, settings.bot_proxy
            ),
            github=GitHub(settings.github_api_url),
            models=ModelClient(),
            mirrors=Mirrors(settings.repodesk_home / "mirrors", limits=limits),
            background=Background(),
            cleanup=cleanup,
        )
        for client in (desk.bot, desk.github, desk.models, desk.mirrors):
            cleanup.push_async_callback(client.close)
        desk.background.repeat(db.notifications.listen, every=0.5)
        desk.background.repeat(desk.ledger.renew_leases, every=RENEW_SECONDS)
        try:
            yield desk
        finally:
            await desk.background.close()
