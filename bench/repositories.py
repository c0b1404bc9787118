"""Takes real repositories from /task to a checked pull request, with no hand-written policy.

The model is scripted: it has the real Codex add a comment to one source file. Toolchains and packages are
really downloaded. Set CODING_REGISTRIES if this machine reaches them through a private mirror.

Run: uv run python -m bench.repositories CHECKOUT:FILE...     as in ~/src/flask:src/flask/helpers.py
"""

import asyncio
import re
import shlex
import sys
from pathlib import Path

from bench.serving import Bench, open_bench
from demo.github.repository import Repository
from demo.telegram import Message
from tests.coding.scripts import run
from tests.coding.team import Job

_LONGEST_TASK_SECONDS = 1800
_ENDINGS = ("Opened pull request", "Codex changed nothing", "Paused:")
_TESTS_PASSED = re.compile(r"✅ .*(pytest|unittest|\btest\b).* passed")
_UNTIL_CODEX = """
    SELECT extract(epoch FROM min(e.created_at) - min(t.created_at)) FROM tasks t
    JOIN effects e ON e.subject_id = t.id AND e.kind = 'runner_start' WHERE t.title = $1
"""


async def do_task(bench: Bench, repo: Repository, *steps: object) -> tuple[Job, Message]:
    job = Job(bench, bench.member(), repo)
    await bench.sql("UPDATE members SET role = 'admin' WHERE user_id = $1", job.seat.user_id)
    job.codex(*steps)
    job.seat.say(f"/task {repo.full_name} {job.title}")
    if not (first := await job.seat.next_message(timeout=300)).text.startswith(("Start this", "Repository:")):
        return job, first
    card = first if first.buttons else await job.hear("Start this task?")
    await job.seat.tap(card, "Approve")

    return job, await _wait_for(job, *_ENDINGS)


async def _wait_for(job: Job, *openings: str) -> Message:
    def find() -> Message | None:
        return next((message for message in job.seat.bot_messages if message.text.startswith(openings)), None)

    found: Message = await job.install.telegram.until(find, timeout=_LONGEST_TASK_SECONDS)
    return found


async def try_repository(bench: Bench, repo: Repository, file: str) -> bool:
    comment = f"{'#' if file.endswith(('.py', '.rb')) else '//'} A scripted edit."
    edit = run(f"printf '\\n%s\\n' {shlex.quote(comment)} >> {shlex.quote(file)}")
    first, report = await do_task(bench, repo, edit, "Add a comment")
    passed = bool(first.pulls and _TESTS_PASSED.search(report.text))
    print(f"\n=== {repo.name}: {'PASSED' if passed else 'FAILED'}")
    for message in first.seat.bot_messages:
        if not message.text.startswith("Task:"):
            print(message.text.rpartition("Approving saves these commands:")[2].strip())
    if first.pulls and not passed:
        first.seat.say(f"/policy {repo.full_name} test")
        print((await _wait_for(first, "Set-up works", "Paused:")).text)
    if first.pulls:
        second, _ = await do_task(bench, repo, "Nothing to change.")
        cold, warm = [(await bench.sql(_UNTIL_CODEX, job.title))[0][0] for job in (first, second)]
        print(f"From Approve to Codex: {cold:.1f} s, then {warm:.1f} s for a second task ({warm / cold:.0%})")
    return passed


async def main(arguments: list[str]) -> None:
    async with open_bench() as bench:
        checkouts = [argument.rpartition(":") for argument in arguments]
        cases = [
            (bench.github.serve_local(f"real/{Path(path).name}", path), file) for path, _, file in checkouts
        ]
        await bench.start(GITHUB_REPOS=",".join(repo.full_name for repo, _ in cases), GITHUB_POLL_SECONDS=60)
        results = [await try_repository(bench, repo, file) for repo, file in cases]
    print(f"\n{sum(results)} of {len(results)} reached a pull request on which their own tests passed.")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:] or sys.exit(__doc__)))
