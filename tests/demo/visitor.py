"""A person at the demo's chat page. With SCREENSHOTS set to a folder, `save` puts pictures there."""

import os
import re
from pathlib import Path

from playwright.async_api import expect

from tests.core.test_demo import NO_MODEL
from tests.install import eventually

PATIENCE = 180_000  # milliseconds: a task or a review starts Codex several times


class Visitor:
    def __init__(self, page, demo):
        self.page, self.demo = page, demo
        self.bot = page.locator("#messages article.bot")
        self._read = 0

    @classmethod
    async def arrive(cls, install, page, *arguments, **settings):
        demo = await install.spawn("demo", "--no-browser", *arguments, **NO_MODEL, **settings)
        await eventually(lambda: "The demo is ready" in demo.output or demo.code is not None, timeout=180)
        assert demo.code is None, demo.output
        await page.goto(re.search(r"Chat: +(\S+)", demo.output)[1])
        await expect(page.locator("#model")).to_contain_text("scripted")
        return cls(page, demo)

    @property
    def news(self):
        """The bot's messages since the visitor last spoke."""
        return self.page.locator(f"#messages article.bot:nth-child(n + {self._read + 1})")

    async def catch_up(self):
        self._read = await self.page.locator("#messages article").count()

    async def say(self, text):
        await self.catch_up()
        await self.page.get_by_label("Message", exact=True).fill(text)
        await self.page.get_by_role("button", name="Send", exact=True).tap()

    async def follow(self, suggestion):
        await self.catch_up()
        await self.page.get_by_role("button", name=suggestion, exact=True).last.tap()

    async def open_chat(self, title):
        await self.page.get_by_role("navigation").get_by_role("button", name=title).tap()
        self._read = 0

    async def hears(self, pattern):
        message = self.news.filter(has_text=re.compile(pattern, re.S)).last
        try:
            await expect(message).to_be_visible(timeout=PATIENCE)
        except AssertionError:
            raise AssertionError(f"No {pattern!r} in {await self.news.all_inner_texts()}") from None
        return message

    async def approve(self, card):
        await (await self.hears(card)).get_by_role("button", name="Approve", exact=True).tap()

    async def open_link(self, link):
        async with self.page.context.expect_page() as opened:
            await link.tap()
        return await opened.value

    async def save(self, name, page=None):
        if folder := os.environ.get("SCREENSHOTS"):
            await expect(self.page.locator("#toast")).to_be_hidden()
            await (page or self.page).screenshot(path=Path(folder, f"{name}.png"))

    async def leave(self):
        await self.page.goto("about:blank")
        assert (await self.demo.stop()).code == 0
        assert "error" not in self.demo.output.lower()
