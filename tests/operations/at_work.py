"""An installation caught in the middle of a real coding task, review, recap and OpenCode turn."""

import asyncio
import contextlib
import secrets

from platformdirs import user_cache_path

from demo.model import Say
from infra.review.ocr import fetch_ocr
from tests.coding.processes import running_with
from tests.coding.scripts import run, write
from tests.coding.team import PATIENCE, Job
from tests.install import REPO, eventually
from tests.opencode.bot import Bot
from tests.opencode.machine import developer_machine
from tests.review.pulls import FILES, Proposal, claim


class AtWork:
    """All four are the owner's, and wait for `gate`. The task and the turn hold `phrase`."""

    def __init__(self, install, bot):
        self.install, self.bot, self.owner = install, bot, install.owner
        self.phrase, self.gate = f"lemur{secrets.token_hex(4)}", asyncio.Event()
        self.job = Job(install, install.owner)
        self.hear = self.job.hear

    async def start(self, **settings):
        assistant = {name: value for name, value in self.install.env.items() if name in self.bot.settings}
        return await self.bot.start(
            **assistant | settings, OPENCODE_ENABLED="true", OPENCODE_HOST_NAME="laptop"
        )

    async def begin(self):
        self.install.repo.commit(FILES)
        await asyncio.gather(self._prompt_opencode(), self._ask_in_private())
        await eventually(lambda: running_with(self.phrase) and self.pr.asked() and self.recaps, PATIENCE)
        await eventually(lambda: self.prompts, PATIENCE)

    @property
    def recaps(self):
        return self.install.model.calls_about("Write the recap.")

    @property
    def prompts(self):
        return self.bot.model.calls_about(self.phrase)

    async def _prompt_opencode(self):
        self.bot.model.on(self.phrase, Say("The turn is done.", gate=self.gate))
        self.topic = await self.bot.linked_topic(self.bot.machine.project("shop"))
        self.topic.say(f"think about {self.phrase}")

    async def _ask_in_private(self):
        self.pr = Proposal(self.install, self.install.repo, claim()).open()
        self.pr.gate = self.gate
        self.owner.say(f"/review {REPO} {self.pr.pull.number}")
        await self.owner.tap(await self.hear("Review this pull request?"), "Approve")
        steps = write("half.txt", self.phrase), run(f"exec -a {self.phrase} sleep 600")
        await self.job.start(*steps, Say("It is done.", gate=self.gate))
        self.install.model.on("Write the recap.", Say("A quiet day.", gate=self.gate))
        self.owner.say("/recap")


@contextlib.asynccontextmanager
async def at_work(install, **settings):
    await fetch_ocr(print)
    async with developer_machine(install.folder / "developer") as machine, Bot(install, machine) as bot:
        # The developer's home stands in for this user's, but the programs that were fetched stay in reach.
        (machine.home / ".cache" / "repodesk").symlink_to(user_cache_path("repodesk"))
        work = AtWork(install, bot)
        work.serving = await work.start(**settings)
        await work.begin()
        yield work
