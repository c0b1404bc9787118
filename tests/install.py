"""One installation under test: real `repodesk` processes, and the stand-ins that they talk to."""

import asyncio
import contextlib
import itertools
import multiprocessing
import os
import secrets
import signal
from urllib.parse import urlsplit

import aiohttp
import asyncpg
from temporalio.client import Client

from demo.github import GitHubStandIn
from demo.model import ModelStandIn, Use
from demo.telegram import TelegramStandIn
from infra.embedded.supervision import free_port
from tests import launch
from tests.recorded import record

OWNER = 1000
MEMBERS = range(1001, 1200)
STRANGER = 666
GROUP = -1001234567890
REPO = "acme/shop"
FILES = {
    "README.md": "# Shop\n\nA small shop.\n",
    "shop/cart.py": (
        "TAX_RATE = 0.2\n\n\ndef total(items):\n"
        "    net = sum(item.price for item in items)\n    return net * (1 + TAX_RATE)\n"
    ),
    "shop/login.py": "def sign_in(name, password):\n    return check(name, password)\n",
}
_FOREIGN = (
    "TELEGRAM_",
    "OPENAI_",
    "ANTHROPIC_",
    "FALLBACK_",
    "GITHUB_",
    "REPODESK_",
    "TEMPORAL_",
    "OPENCODE_",
    "DATABASE_",
    "API_",
    "PUBLIC_",
)

# Importing aiogram takes seconds, so each process is forked from one that already has.
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["cli.service", "tests.launch"])


def clean_environment():
    """Without the developer's own settings, so that no test can reach a real service."""
    return {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)}


async def eventually(condition, timeout=60):
    """The first true result of a plain or async function."""
    async with asyncio.timeout(timeout):
        while True:
            found = condition()
            if found := await found if asyncio.iscoroutine(found) else found:
                return found
            await asyncio.sleep(0.05)


class Process:
    ready_line = "RepoDesk is ready."

    def __init__(self, arguments, environment, folder, name, cwd=None):
        self.arguments, self.environment, self._cwd = arguments, environment, cwd or folder
        self._stdout, self._stderr = folder / f"{name}.out", folder / f"{name}.err"
        self._stdout.touch()
        self._stderr.touch()

    async def start(self):
        files = self._cwd, self._stdout, self._stderr
        self._process = _forks.Process(
            target=launch.repodesk, args=(self.arguments, self.environment, *files)
        )
        await asyncio.to_thread(self._process.start)
        self.pid = self._process.pid
        return self

    @property
    def stdout(self):
        return self._stdout.read_text()

    @property
    def output(self):
        return self.stdout + self._stderr.read_text()

    @property
    def code(self):
        return self._process.exitcode

    @property
    def url(self):
        return f"http://127.0.0.1:{self.environment['API_PORT']}"

    async def ready(self):
        await eventually(lambda: self.ready_line in self.output or self.code is not None, timeout=180)
        assert self.code is None, self.output
        return self

    async def ended(self, timeout=120):
        await eventually(lambda: self.code is not None, timeout)
        return self

    def signal(self, number):
        if self.code is None:
            os.kill(self.pid, number)

    async def stop(self):
        self.signal(signal.SIGTERM)
        return await self.ended()

    async def kill(self):
        self.signal(signal.SIGKILL)
        return await self.ended()


class Install:
    """Change `env` before `start`, or pass settings to it. None takes a setting out."""

    process = Process

    def __init__(self, folder, telegram, github, model, database_url, temporal_address):
        self.folder, self.home = folder, folder / "home"
        self.telegram, self.github, self.model = telegram, github, model
        self.repo = github.add_repository(REPO, files=FILES)
        self.group = telegram.group(GROUP, forum=True, admins=[OWNER])
        self.owner = telegram.private(OWNER)
        self.processes = []
        self._members = iter(MEMBERS)
        self._numbers = itertools.count()
        self.env = {
            "REPODESK_HOME": str(self.home),
            "XDG_STATE_HOME": str(folder / "state"),
            "DATABASE_URL": database_url,
            "TEMPORAL_ADDRESS": temporal_address,
            "TEMPORAL_TASK_QUEUE": f"test-{secrets.token_hex(6)}",
            "API_PORT": str(free_port()),
            "TELEGRAM_BOT_TOKEN": telegram.token,
            "TELEGRAM_API_ROOT": telegram.url,
            "TELEGRAM_ALLOWED_USERS": ",".join(map(str, [OWNER, *MEMBERS])),
            "TELEGRAM_CHAT_ID": str(GROUP),
            # Tests share a bot and a group, and would wait minutes at Telegram's pace.
            "TELEGRAM_SEND_INTERVAL_MS": "10",
            "TELEGRAM_CHAT_INTERVAL_MS": "0",
            "TELEGRAM_GROUP_MESSAGES_PER_MINUTE": "0",
            "WORKSPACE_REQUESTS_PER_MINUTE": "0",
            "OPENAI_API_KEY": model.api_key,
            "OPENAI_BASE_URL": model.base_url,
            "OPENAI_MODEL": model.model,
            "GITHUB_TOKEN": github.token,
            "GITHUB_API_URL": github.url,
            "GITHUB_REPOS": REPO,
            "GITHUB_POLL_SECONDS": "1",
            "ALERT_AFTER_SECONDS": "86400",  # so that no test meets another's alert
            "MEMORY_QUIET_SECONDS": "86400",  # so that no test meets another's background model call
        }

    @property
    def url(self):
        return f"http://127.0.0.1:{self.env['API_PORT']}"

    @property
    def database_url(self):
        return self.env["DATABASE_URL"]

    @property
    def output(self):
        return "".join(process.output for process in self.processes)

    def member(self):
        """The private chat of an admitted person who has not spoken yet."""
        return self.telegram.private(next(self._members))

    async def spawn(self, *arguments, **settings):
        merged = clean_environment() | self.env | settings
        environment = {name: str(value) for name, value in merged.items() if value is not None}
        process = self.process(arguments, environment, self.folder, f"process-{next(self._numbers)}")
        self.processes.append(await process.start())
        return process

    async def start(self, *arguments, **settings):
        """`repodesk serve`, or another long-running command, once it is ready."""
        return await (await self.spawn(*arguments or ["serve"], **settings)).ready()

    async def run(self, *arguments, **settings):
        """A short command, once it has ended."""
        return await (await self.spawn(*arguments, **settings)).ended()

    async def sql(self, query, *values):
        """For what no user can see or do: inspecting storage, or letting time pass."""
        connection = await asyncpg.connect(self.database_url)
        try:
            return await connection.fetch(query, *values)
        finally:
            await connection.close()

    async def dump(self):
        """Every row of every table, as text."""
        tables = await self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        query = " UNION ALL ".join(f'SELECT t::text FROM "{table}" t' for (table,) in tables)
        return "\n".join(row for (row,) in await self.sql(query))

    async def histories(self):
        client = await Client.connect(self.env["TEMPORAL_ADDRESS"])
        ours = client.list_workflows(f"TaskQueue STARTS_WITH '{self.env['TEMPORAL_TASK_QUEUE']}'")
        return [history async for history in ours.map_histories()]

    async def idle(self):
        """Waits until no request is open and nothing is left to send."""
        busy = (
            "SELECT FROM runs WHERE ended_at IS NULL UNION ALL SELECT FROM deliveries WHERE state = 'pending'"
        )

        async def nothing_left():
            return not await self.sql(busy)

        await eventually(nothing_left)

    async def stop_polling_added_repositories(self):
        """Polling those that earlier tests connected would take most of a shared installation's time."""
        await self.sql(
            "UPDATE repository_polls SET due_at = now() + interval '1 day' "
            "WHERE repository_id IN (SELECT id FROM repositories WHERE NOT from_settings)"
        )

    async def proposal(self, seat, title, body="It rounds down."):
        """Has the model propose an issue to this person. Returns the card."""
        self.model.on(
            title, Use("propose_issue", repo=REPO, title=title, body=body), "Please check the card."
        )
        seat.say(f"/ask file this: {title}")
        said = [await seat.next_message()]
        while said[-1].text != "Please check the card.":
            said.append(await seat.next_message())
        return said[-2]

    async def get(self, path):
        async with aiohttp.request("GET", self.url + path) as response:
            return response.status, await response.json()


async def new_database(postgres_url):
    name = f"repodesk_{secrets.token_hex(6)}"
    admin = await asyncpg.connect(postgres_url)
    await admin.execute(f"CREATE DATABASE {name}")
    await admin.close()
    return urlsplit(postgres_url)._replace(path=f"/{name}").geturl()


@contextlib.asynccontextmanager
async def open_install(folder, servers, **model_options):
    postgres_url, temporal_address = servers
    database_url = await new_database(postgres_url)
    async with (
        TelegramStandIn() as telegram,
        GitHubStandIn(html_host="https://github.com") as github,
        ModelStandIn(**model_options) as model,
    ):
        install = Install(folder, telegram, github, model, database_url, temporal_address)
        try:
            yield install
        finally:
            await asyncio.gather(*(process.kill() for process in install.processes))
            if os.environ.get("RECORD_HISTORIES") and install.env["TEMPORAL_ADDRESS"]:
                record(await install.histories())
