"""The machine's own Chromium, so that Playwright downloads none."""

import contextlib
import shutil

from playwright.async_api import async_playwright


@contextlib.asynccontextmanager
async def open_chromium():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        yield browser
        await browser.close()
