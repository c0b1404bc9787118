"""python -m bench.soak [COUNT] [--seed N] [--rate N] [--apart N]. It exits with 1 if a check fails."""

import argparse
import asyncio
import contextlib
import sys
import tempfile
from pathlib import Path

from bench.soak.run import Plan, soak


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.soak")
    parser.add_argument("count", nargs="?", type=int, default=Plan.count, help="requests")
    parser.add_argument("--seed", type=int, default=Plan.seed)
    parser.add_argument("--rate", type=float, default=Plan.rate, help="new requests a second")
    parser.add_argument("--apart", type=int, default=Plan.apart, help="requests between two strikes")
    parser.add_argument("--keep", type=Path, help="a new folder in which the logs and data stay")
    asked = parser.parse_args()
    plan = Plan(asked.count, asked.seed, asked.rate, asked.apart)
    with contextlib.nullcontext(asked.keep) if asked.keep else tempfile.TemporaryDirectory() as folder:
        report = asyncio.run(soak(Path(folder).resolve(), plan))
    print(report)
    return bool(report.broken_promises or report.missed_targets)


if __name__ == "__main__":
    sys.exit(main())
