"""python -m bench.soak [COUNT] [--seed N] [--rate N]. It exits with 1 if the promise was broken."""

import argparse
import asyncio
import contextlib
import sys
import tempfile
from pathlib import Path

from bench.soak.run import RATE, soak


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.soak")
    parser.add_argument("count", nargs="?", type=int, default=5000, help="requests")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rate", type=float, default=RATE, help="new requests a second")
    parser.add_argument("--keep", type=Path, help="a new folder in which the logs and data stay")
    asked = parser.parse_args()
    with contextlib.nullcontext(asked.keep) if asked.keep else tempfile.TemporaryDirectory() as folder:
        report = asyncio.run(soak(Path(folder).resolve(), asked.count, asked.seed, asked.rate))
    print(report)
    return bool(report.broken_promises or report.missed_targets)


if __name__ == "__main__":
    sys.exit(main())
