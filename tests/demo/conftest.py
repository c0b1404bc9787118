import os

import pytest
from playwright.async_api import expect

from tests.browser import open_chromium

PHONE = {"width": 390, "height": 844}
expect.set_options(timeout=30_000)


@pytest.fixture
async def phone():
    """A page on a touch screen. A script's error or a refused resource fails the test."""
    async with open_chromium() as browser:
        errors, scale = [], 2 if os.environ.get("SCREENSHOTS") else 1
        context = await browser.new_context(
            viewport=PHONE, has_touch=True, is_mobile=True, device_scale_factor=scale
        )
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("console", lambda line: errors.append(line.text) if line.type == "error" else None)
        yield await context.new_page()
    assert not errors
