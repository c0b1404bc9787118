import asyncio
import subprocess
import tarfile

import pytest
from platformdirs import user_cache_path
from playwright.async_api import expect

from tests.browser import open_chromium
from tests.panel.tab import DESKTOP, Tab

AXE_VERSION = "4.10.3"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
async def axe():
    """The source of axe-core, which npm fetches into the cache folder once."""
    cache = user_cache_path("repodesk", ensure_exists=True)
    if not (archive := cache / f"axe-core-{AXE_VERSION}.tgz").exists():
        pack = ["npm", "pack", "--silent", f"axe-core@{AXE_VERSION}"]
        await asyncio.to_thread(subprocess.run, pack, cwd=cache, check=True)
    with tarfile.open(archive) as package:
        return package.extractfile("package/axe.min.js").read().decode()


@pytest.fixture(scope="package")
async def chromium():
    async with open_chromium() as browser:
        yield browser


@pytest.fixture
async def tab(chromium, axe):
    context = await chromium.new_context(viewport=DESKTOP)
    context.set_default_timeout(90_000)
    tab = Tab(await context.new_page(), axe)
    yield tab
    await context.close()
    assert tab.errors == []
