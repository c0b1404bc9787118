"""Requests at once, under a budget of $10, while the provider refuses every third call as busy.

Run: uv run python -m bench.busy_provider [REQUESTS]
"""

import asyncio
import sys

from bench.serving import open_bench
from tests.llm.teams import busy_day


async def measure(count: int) -> None:
    async with open_bench() as bench:
        await bench.start(WORKSPACE_REQUESTS_PER_MINUTE=0)
        answers, usage = await busy_day(bench, bench.model, count)
        print(f"{answers.count('Answered.')} of {count} answered, in {len(bench.model.calls)} calls")
        print(f"spent ${usage['spent']}, held ${usage['held']}, reserved ${usage['in_flight']}")


if __name__ == "__main__":
    asyncio.run(measure(int(sys.argv[1]) if len(sys.argv) > 1 else 200))
