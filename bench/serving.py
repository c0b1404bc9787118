"""What the benchmarks share: the real `repodesk` program, with default settings, on the tests' stand-ins."""

import asyncio
import contextlib
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

import psutil

from demo.github import GitHubStandIn
from demo.model import ModelStandIn
from demo.telegram import Seat, TelegramStandIn
from infra.embedded.postgres import running_postgres
from infra.embedded.supervision import free_port
from tests.install import Install, Process

REPODESK = Path(sys.executable).with_name("repodesk")
ANSWER = "The total is computed in **one place**: `total` sums the prices and then adds the tax."
_PEOPLE = range(2000, 4000)
_LAX_PACING = (
    "TELEGRAM_SEND_INTERVAL_MS",
    "TELEGRAM_CHAT_INTERVAL_MS",
    "TELEGRAM_GROUP_MESSAGES_PER_MINUTE",
    "WORKSPACE_REQUESTS_PER_MINUTE",
)


class Program(Process):
    """Started as a user starts it, so that its imports and its memory are its own."""

    command: Sequence[str | Path] = (REPODESK,)

    async def start(self) -> "Program":
        with self._stdout.open("a") as stdout, self._stderr.open("a") as stderr:
            self._child = subprocess.Popen(  # noqa: ASYNC220
                [*self.command, *self.arguments],
                env=self.environment,
                cwd=self._stdout.parent,
                stdout=stdout,
                stderr=stderr,
            )
        self.pid = self._child.pid
        return self

    @property
    def code(self) -> int | None:
        return self._child.poll()


class Bench(Install):
    """On embedded servers, with an instant model, unless `env` says otherwise."""

    process = Program

    def __init__(self, folder: Path, telegram: TelegramStandIn, github: GitHubStandIn, model: ModelStandIn):
        super().__init__(folder, telegram, github, model, None, None)
        self.env |= dict.fromkeys(_LAX_PACING) | {"TEMPORAL_UI_PORT": free_port()}
        self.env["TELEGRAM_ALLOWED_USERS"] += "," + ",".join(map(str, _PEOPLE))
        self._members = itertools.cycle(_PEOPLE)
        model.default = ANSWER

    @property
    def database_url(self) -> str:
        return self.env["DATABASE_URL"] or running_postgres(self.home)


@contextlib.asynccontextmanager
async def open_bench() -> AsyncIterator[Bench]:
    with tempfile.TemporaryDirectory() as folder:
        async with (
            TelegramStandIn() as telegram,
            GitHubStandIn(html_host="https://github.com") as github,
            ModelStandIn() as model,
        ):
            bench = Bench(Path(folder), telegram, github, model)
            try:
                yield bench
            finally:
                await asyncio.gather(*(process.stop() for process in bench.processes))


async def round_trip(seat: Seat, question: str = "How is the total computed?") -> float:
    """Seconds from Telegram having the update to Telegram having the answer."""
    asked = seat.say(question)
    answer = await seat.next_message(timeout=120)
    if answer.text[:20] != ANSWER[:20]:
        raise RuntimeError(f"not the answer: {answer.text}")
    return answer.at - asked.at


async def latencies(bench: Bench, count: int = 100) -> list[float]:
    """One request at a time, each from another chat, after ten that warm the process up."""
    seconds = []
    for _ in range(count + 10):
        seconds.append(await round_trip(bench.member()))
        await asyncio.sleep(0.05)
    return seconds[10:]


async def throughput(bench: Bench, chats: int = 100, each: int = 3) -> float:
    """Requests a second, with every chat asking again as soon as it has its answer."""

    async def converse(seat: Seat) -> None:
        for _ in range(each):
            await round_trip(seat)

    started = time.monotonic()
    await asyncio.gather(*(converse(bench.member()) for _ in range(chats)))
    return chats * each / (time.monotonic() - started)


def spread(seconds: Sequence[float]) -> str:
    p95 = statistics.quantiles(seconds, n=20)[-1]
    return f"median {statistics.median(seconds) * 1000:.0f} ms, p95 {p95 * 1000:.0f} ms"


def tree_megabytes(pid: int) -> float:
    """PSS, which counts memory that processes share only once."""
    root = psutil.Process(pid)
    total = 0
    for process in [root, *root.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6
