"""What `repodesk serve` costs with an instant model: start, memory, latency and throughput.

Run: uv run python -m bench.main_path
"""

import asyncio
import time

from bench.serving import latencies, open_bench, spread, throughput, tree_megabytes


async def main() -> None:
    async with open_bench() as bench:
        await (await bench.start()).stop()
        started = time.monotonic()
        process = await bench.start()
        print(f"warm start to ready:      {time.monotonic() - started:.1f} s")
        await asyncio.sleep(3)
        print(f"idle process tree (PSS):  {tree_megabytes(process.pid):.0f} MB")
        print(f"update to final send:     {spread(await latencies(bench))}")
        print(f"over 100 chats:           {await throughput(bench):.1f} requests/s")
        print(f"tree after the load:      {tree_megabytes(process.pid):.0f} MB")


if __name__ == "__main__":
    asyncio.run(main())
