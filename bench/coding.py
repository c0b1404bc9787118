"""What RepoDesk adds to Codex's own time, and what two running tasks do to chat.

Run: uv run python -m bench.coding [ROUNDS]
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

from bench.serving import Bench, latencies, open_bench, spread, throughput
from infra.codex.launch import CodexOptions
from infra.codex.provider import forward
from infra.codex.proxy import ModelRequest
from infra.codex.session import Message, open_session
from infra.llm.client import ModelClient
from infra.sandbox.jobs import Mount
from infra.sandbox.sandbox import Sandbox
from models.providers.completions import Endpoint
from tests.coding.scripts import run, write
from tests.coding.team import Job

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 7
TURN = (write("shop/rate.py", "RATE = 0.25"), "Set the rate.")
BUSY_TURN = run("timeout 25 sh -c 'while :; do :; done'")


async def codex_alone(bench: Bench) -> float:
    """The same turn, from starting Codex to its answer, with no ledger, git or workflow."""
    model = bench.model
    endpoint = Endpoint(base_url=model.base_url, api_key=model.api_key)
    model.on("alone", *TURN)
    async with ModelClient() as client:

        async def call(request: ModelRequest) -> bytes:
            return (await forward(client, endpoint, request)).events

        with tempfile.TemporaryDirectory() as folder:
            mounts = [Mount(Path(folder, "work"), "/work", writable=True)]
            assignment = CodexOptions(model.model, "", mounts, "/work", Path(folder, "session"))
            started = time.monotonic()
            async with open_session(Sandbox(), assignment, call) as session:
                await session.turn(Message("1", "alone"))
            return time.monotonic() - started


async def new_job(bench: Bench) -> Job:
    job = Job(bench, bench.member())
    await bench.sql("UPDATE members SET role = 'admin' WHERE user_id = $1", job.seat.user_id)
    return job


async def whole_task(bench: Bench) -> tuple[float, float]:
    """Seconds from the tap on Approve to the pull request, and to the report in the chat."""
    job = await new_job(bench)
    job.codex(*TURN)
    job.seat.say(f"/task {job.title}")
    card = await job.hear("Start this task?")
    started = time.monotonic()
    job.seat.start_tap(card, "Approve")
    await bench.github.until(lambda: job.pulls)
    opened = time.monotonic()
    return opened - started, (await job.hear("Opened pull request")).at - started


async def main() -> None:
    async with open_bench() as bench:
        await bench.start()
        bench.owner.say("/policy checks test -f shop/rate.py")
        await bench.owner.next_message()
        await whole_task(bench)
        alone = statistics.median([await codex_alone(bench) for _ in range(ROUNDS)])
        tasks = [await whole_task(bench) for _ in range(ROUNDS)]
        to_pull, to_report = map(statistics.median, zip(*tasks, strict=True))
        print(f"Codex alone:              {alone:.2f} s")
        print(f"Approve to pull request:  {to_pull:.2f} s, so RepoDesk adds {to_pull - alone:.2f} s")
        print(f"Approve to the report:    {to_report:.2f} s, so RepoDesk adds {to_report - alone:.2f} s")
        print(f"chat, no task:            {spread(await latencies(bench, 7 * ROUNDS))}")
        print(f"                          {await throughput(bench, min(100, 15 * ROUNDS), 1):.1f} requests/s")
        jobs = [await (await new_job(bench)).start(BUSY_TURN) for _ in range(2)]
        await bench.model.until(lambda: all(job.calls for job in jobs))
        print(f"chat, two busy tasks:     {spread(await latencies(bench, 7 * ROUNDS))}")
        print(f"                          {await throughput(bench, min(100, 15 * ROUNDS), 1):.1f} requests/s")


if __name__ == "__main__":
    asyncio.run(main())
