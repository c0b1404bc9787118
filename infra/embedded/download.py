"""Installs conda-forge packages into a staging folder, printing progress. `programs` runs it as a script.

It is a process of its own so that the solver's memory is given back, and so that it can be stopped at once.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def download(staging: Path, prefix: Path, specs: list[str]) -> None:
    records = await solve(
        ["conda-forge"],
        specs,
        gateway=Gateway(cache_dir=staging / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"downloading {megabytes:.0f} MB", flush=True)
    await install(
        records,
        staging / "prefix",
        cache_dir=staging / "packages",
        alternative_target_prefix=prefix,  # the path that is written into the programs
        execute_link_scripts=False,
        show_progress=False,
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
