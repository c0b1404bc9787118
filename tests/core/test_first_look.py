import re
import sys
from pathlib import Path

import aiohttp

from tests.core.test_demo import execute

HEAVY = {"aiogram", "aiohttp", "fastapi", "openai", "pydantic", "rich", "sqlalchemy", "temporalio"}


async def test_help_begins_with_the_demo_and_loads_none_of_the_heavy_packages():
    program = "import atexit, sys, cli.main; atexit.register(lambda: print(*sys.modules)); cli.main.main()"

    *shown, loaded = (await execute(sys.executable, "-c", program, "--help")).splitlines()

    assert re.search(r"Commands.*\n\W+demo ", "\n".join(shown))
    assert "typer" in loaded.split()
    assert HEAVY.isdisjoint(loaded.split())


async def test_the_command_says_its_release():
    printed = await execute(Path(sys.executable).with_name("repodesk"), "--version")

    assert re.fullmatch(r"repodesk \d+\.\d+\.\d+\n", printed)


async def test_the_address_that_a_start_prints_leads_to_the_panel(repodesk):
    async with aiohttp.request("GET", repodesk.url) as page:
        assert (page.status, page.url.path) == (200, "/admin/sign-in")
