import re

import pytest
from playwright.async_api import expect

from tests.core.test_demo import NO_MODEL
from tests.install import eventually


@pytest.mark.slow
async def test_the_demo_prints_a_link_that_opens_the_panel_on_what_was_asked_in_its_chat(install, tab):
    demo, page = await install.spawn("demo", "--no-browser", **NO_MODEL), tab.page
    await eventually(lambda: "The demo is ready" in demo.output or demo.code is not None, timeout=180)
    await page.goto(re.search(r"Chat: +(\S+)", demo.output)[1])
    for text, reply in (
        ("Where is sign_in defined?", page.locator("#messages a[href*='login.py']").first),
        ("Open an issue: add a section on troubleshooting to the README", page.get_by_text("I drafted")),
    ):
        await page.get_by_role("textbox", name="Message").fill(text)
        await page.keyboard.press("Enter")
        await expect(reply).to_be_visible()
    await expect(page.get_by_role("button", name="Approve")).to_be_visible()
    await tab.save("demo")

    await page.goto(re.search(r"Panel: +(\S+)", demo.output)[1])
    await tab.sees("Needs a person")
    await tab.go("Work", "Approvals")

    await expect(page.locator("tbody")).to_contain_text("pending")
    assert (await demo.stop()).code == 0
