"""What RepoDesk adds to the model's time on a pull request of 50 files, with an instant model.

Run: uv run python -m bench.review [ROUNDS]
"""

import asyncio
import statistics
import sys
import time

from bench.serving import Bench, open_bench
from infra.review.ocr import fetch_ocr
from tests.github.team import Team
from tests.install import eventually
from tests.review.pulls import BASE, FAULTY, PATIENCE, Proposal, claim, set_policy

_PATHS = [f"shop/module_{number}.py" for number in range(50)]


async def one_review(bench: Bench, team: Team) -> float:
    """Seconds from GitHub having the pull request to its having ten inline comments and the summary."""
    proposal = Proposal(bench, team.repo, *(claim(path=path) for path in _PATHS[:10]))
    proposal.open(dict.fromkeys(_PATHS, FAULTY))
    opened = time.monotonic()
    await eventually(lambda: proposal.pull.comments, PATIENCE)
    seconds = time.monotonic() - opened
    if len(proposal.inline) != 10 or "Reviewed 50 files" not in proposal.summary_text:
        raise RuntimeError(f"not the review: {proposal.summary_text}")
    await proposal.reaches("published")
    return seconds


async def main(rounds: int) -> None:
    await fetch_ocr(print)
    async with open_bench() as bench:
        await bench.start()
        team = await Team.create(bench, dict.fromkeys(_PATHS, BASE))
        await set_policy(team.workspace, team.repo.full_name)
        print(f"first review:   {await one_review(bench, team):.2f} s")
        seconds = [await one_review(bench, team) for _ in range(rounds)]
        print(f"later reviews:  median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 10))
