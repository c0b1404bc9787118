"""A person at a browser. With SCREENSHOTS set to a folder, each page that is inspected is saved there."""

import os
import re
from pathlib import Path

from playwright.async_api import expect

from tests.admin.client import PASSWORD, Api, browser

DESKTOP, PHONE = {"width": 1280, "height": 860}, {"width": 390, "height": 844}
_AXE = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(found => ["serious", "critical"].includes(found.impact))
    .map(found => `${found.id}: ${found.nodes[0].html.slice(0, 200)}`)"""
_OVERFLOW = "document.documentElement.scrollWidth - innerWidth"


async def claimed(install):
    """The first operator's browser session, as a client whose paths start at the site's root."""
    token = re.search(r"/admin/claim/(\w+)", install.output)[1]
    return Api(
        install, prefix="", headers=(await browser(install, "/claim", token=token, password=PASSWORD)).headers
    )


class Tab:
    def __init__(self, page, axe):
        self.page, self._axe, self.errors = page, axe, []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))

    async def sign_in(self, session):
        name, _, value = session.headers["Cookie"].partition("=")
        await self.page.context.add_cookies([{"name": name, "value": value, "url": session.install.url}])

    async def click(self, name):
        pressable = self.page.get_by_role("button", name=name, exact=True)
        await pressable.or_(self.page.get_by_role("link", name=name, exact=True)).first.click()
        await self.page.wait_for_load_state()

    async def go(self, entry, tab=None):
        """Through the menu, and then the tabs."""
        await self.page.get_by_role("navigation").get_by_role("link", name=entry, exact=True).click()
        if tab:
            await self.page.locator(".tabs").get_by_role("link", name=tab, exact=True).click()
        await self.page.wait_for_load_state()

    async def submit(self, fields, *, refused=None):
        """With the keyboard. Chromium reports the status of a refused form as an error, which is expected."""
        for label, value in fields.items():
            await (field := self.page.get_by_label(label, exact=True)).fill(value)
        async with self.page.expect_navigation() as navigation:
            await field.press("Enter")
        assert (await navigation.value).status == (refused or 200), await self.page.inner_text("main")
        self.expect_refusal(refused)

    def expect_refusal(self, status):
        self.errors = [error for error in self.errors if f"status of {status}" not in error]

    async def submit_twice(self, fields):
        """As a double click does: the browser drops the first request's answer, and shows the second's."""
        for label, value in fields.items():
            await (field := self.page.get_by_label(label, exact=True)).fill(value)

        async def send_another_first(route):
            if route.request.method == "POST":
                await route.fetch(max_redirects=0)
            await route.continue_()

        await self.page.route("**/*", send_another_first, times=1)
        async with self.page.expect_navigation() as navigation:
            await field.press("Enter")
        assert (await navigation.value).status == 200, await self.page.inner_text("main")

    async def sees(self, text):
        await expect(self.page.locator("main")).to_contain_text(text)

    async def sees_beside(self, label, text):
        field = self.page.get_by_label(label, exact=True)
        await expect(field).to_have_accessible_description(re.compile(text))

    async def save(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            await self.page.screenshot(path=Path(folder, f"{name}.png"), caret="initial")

    async def inspect(self, name):
        """What is wrong with the page: light on a desktop, then dark on a phone."""
        findings = []
        await self.page.evaluate(self._axe)
        for size, scheme in ((PHONE, "dark"), (DESKTOP, "light")):
            await self.page.set_viewport_size(size)
            await self.page.emulate_media(color_scheme=scheme)
            findings += await self.page.evaluate(_AXE)
            findings += ["it scrolls sideways"] * (await self.page.evaluate(_OVERFLOW) > 0)
            await self.save(f"{name}-{size['width']}")
        return [f"{name}: {finding}" for finding in findings]
