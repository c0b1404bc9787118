"""Installs conda-forge packages into a staging folder, printing progress. `programs` runs it as a script.

It is a process of its own so that the solver's memory is given back, and so that it can be stopped at once.
"""

import asyncio
import os
import sys
import time
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve
from rattler.install import InstallerReporter

_SECONDS_BETWEEN_LINES = 3


class _Progress(InstallerReporter):
    def __init__(self, total: int) -> None:
        self._total = total
        self._received: dict[int, int] = {}
        self._print()

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._received[download_idx] = progress
        if time.monotonic() - self._printed_at > _SECONDS_BETWEEN_LINES:
            self._print()

    def _print(self) -> None:
        self._printed_at = time.monotonic()
        print(f"{sum(self._received.values()) / 1e6:.0f} of {self._total / 1e6:.0f} MB", flush=True)


async def download(staging: Path, prefix: Path, specs: list[str]) -> None:
    records = await solve(
        ["conda-forge"],
        specs,
        gateway=Gateway(cache_dir=staging / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    # mypy takes the reporter's do-nothing defaults for abstract methods.
    progress = _Progress(sum(record.size or 0 for record in records))  # type: ignore[abstract]
    await install(
        records,
        staging / "prefix",
        cache_dir=staging / "packages",
        alternative_target_prefix=prefix,  # the path that is written into the programs
        execute_link_scripts=False,
        show_progress=False,
        reporter=progress,
    )


if __name__ == "__main__":
    os.umask(0o022)  # root runs these programs as other users
    status = 0
    try:
        asyncio.run(download(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    except Exception as error:  # rattler's errors share no base class
        print(error, file=sys.stderr, flush=True)
        status = 1
    os._exit(status)  # rattler's threads may still be calling into the interpreter as it shuts down
