"""An admin who has tasks done, and a scripted Codex that does them."""

import itertools

from demo.model import Use
from tests.admin.client import operator
from tests.install import REPO

PATIENCE = 180
_numbers = itertools.count(1)


class Job:
    """One task of one test. Its title is its own, so the model's script is too."""

    def __init__(self, install, seat, repo=None):
        self.install, self.seat, self.repo = install, seat, repo or install.repo
        self.title = f"Change number {next(_numbers):03}"

    def codex(self, *steps, on=None):
        self.install.model.on(on or f"# {self.title}", *steps)

    @property
    def calls(self):
        return [call for call in self.install.model.calls if f"# {self.title}" in call.text]

    @property
    def issues(self):
        return [issue for issue in self.repo.issues if issue.title == self.title]

    @property
    def pulls(self):
        return [pull for pull in self.repo.pulls if pull.title == self.title]

    @property
    def branches(self):
        return [name for name in self.repo.branches if self.title.lower().replace(" ", "-") in name]

    @property
    def commits(self):
        """The subjects on the task's branch, oldest first."""
        (branch,) = self.branches
        return self.repo.git.run("log", "--reverse", "--format=%s", f"main..{branch}").splitlines()

    @property
    def card(self):
        (card,) = [m for m in self.seat.bot_messages if m.text.startswith(f"Task: {self.title}")]
        return card

    def read(self, path):
        (branch,) = self.branches
        return self.repo.read(path, branch)

    async def hear(self, words):
        """The bot's first unread message that holds these words."""

        def find():
            return next((m for m in self.seat.bot_messages if words in m.text and not m.read), None)

        try:
            message = await self.install.telegram.until(find, timeout=PATIENCE)
        except TimeoutError:
            raise TimeoutError(f"no {words!r} among {[m.text for m in self.seat.messages]}") from None
        message.read = True
        return message

    async def card_says(self, words):
        await self.install.telegram.until(lambda: words in self.card.text, timeout=PATIENCE)

    def ask_assistant(self, words, body="The details.", first=()):
        propose = Use("propose_task", repo=REPO, title=self.title, body=body)
        said = [*first, propose, lambda call: f"Tool: {call.tool_results[-1]}"]
        self.install.model.on(
            words, lambda call: said[call.step] if "propose_task" in call.tools else "Done."
        )
        self.seat.say(words)

    async def start(self, *steps, words=None):
        self.codex(*steps)
        self.seat.say(f"/task {self.repo.full_name} {words or self.title}")
        await self.seat.tap(await self.hear("Start this task?"), "Approve")
        await self.hear(f"Task: {self.title}")
        return self

    async def deliver(self, *steps):
        await self.start(*steps)
        return await self.hear("Opened pull request")


async def admin_job(install, repo=None):
    team = await (await operator(install)).workspace()
    return Job(install, await team.member("admin"), repo)


async def set_policy(install, name=REPO, secrets=None, **rules):
    team = await (await operator(install)).workspace()
    ((repository_id,),) = await install.sql("SELECT id FROM repositories WHERE full_name = $1", name)
    body = {"rules": rules, "secrets": secrets or {}}
    for policy in await team.items("/coding-policies"):
        if policy["repository_id"] == str(repository_id):
            body["secrets"] = dict.fromkeys(policy["secret_names"], "") | body["secrets"]
            return await team.put(f"/coding-policies/{policy['id']}", {"version": policy["version"], **body})
    return await team.post("/coding-policies", {"repository_id": str(repository_id), **body})
