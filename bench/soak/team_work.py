"""A team's longer work: tasks, reviews, merges, plugin calls and OpenCode turns.

Each lists its effects in `request.effects`, with a count of how often the outside has received each.
"""

from pathlib import Path

from bench.soak.host import Host
from bench.soak.requests import Request
from demo.model import Call, Say, Use
from tests.admin.client import operator
from tests.coding.scripts import write
from tests.coding.team import Job
from tests.install import REPO
from tests.plugins.test_plugins import NOTES, Installed
from tests.review.pulls import FILES, Proposal, claim


class TeamWork:
    def __init__(self, host: Host) -> None:
        self._host, self._install = host, host.install

    async def prepare(self, folder: Path) -> None:
        install = self._install
        install.repo.commit(FILES)
        install.model.default = "Noted."  # such as when it is handed a plugin's result
        install.model.on("was interrupted", write("resumed.txt", "Resumed."), "Done.")
        install.owner.say(f"/github merging {REPO} on")
        await install.owner.next_message()
        api, server = await operator(install), {"command": NOTES, "env": {"NOTES": str(folder)}}
        plugin = await api.post("/plugins", {"name": "notes", "server": server})
        found = await api.post(f"/plugins/{plugin['id']}/discover")
        self._plugin = Installed(install, await api.workspace(), None, found, folder)
        await self._plugin.grant("write")
        self._project = self._host.opencode.machine.project("shop")

    async def task(self, request: Request) -> None:
        job = Job(self._install, request.seat)
        job.codex(write(f"{request.tag}txt", "Done."), Say("It is done.", delay=3))
        request.effects = {"an issue": lambda: len(job.issues), "a pull request": lambda: len(job.pulls)}
        request.say(f"/task {REPO} {job.title}")
        await _approve(request)
        await request.hear("Opened pull request")

    async def review(self, request: Request) -> None:
        proposal = Proposal(self._install, self._install.repo, claim()).open()
        request.effects = {"a review": lambda: len(proposal.reviews)}
        request.say(f"/review {REPO} {proposal.pull.number}")
        await _approve(request)
        await request.hear("1 new finding")

    async def merge(self, request: Request) -> None:
        github, repo = self._install.github, self._install.repo
        repo.commit({f"{request.tag}md": "News."}, branch=(branch := request.tag.rstrip(".")))
        pull = repo.open_pull(branch, "Add the news")

        def merges() -> int:
            accepted = (call for call in github.calls_to("merge_pull") if call.status != 401)
            return sum(f"/{pull.number}/" in call.request.path for call in accepted)

        request.effects = {"a review": lambda: len(pull.reviews), "a merge": merges}
        steps = ("label", "bug"), ("review", "Looks right."), ("merge", "")
        changes = [{"action": action, "number": pull.number, "value": value} for action, value in steps]
        await self._propose(request, Use("propose_changes", repo=REPO, changes=changes))
        await _approve(request)
        await request.hear("Made 3 of 3")

    async def plugin_call(self, request: Request) -> None:
        request.effects = {"a plugin call": lambda: self._plugin.notes.count(request.tag)}
        await self._propose(request, self._plugin.use("write", text=request.tag))
        await _approve(request)
        await request.hear("Written.")
        request.questions += 1  # the model gets the result in a run of its own, which can end in a notice

    async def opencode_turn(self, request: Request) -> None:
        model = self._host.opencode.model
        model.on(request.tag, Say(request.answer, delay=3))
        request.effects = {
            "a prompt": lambda: sum(bool(call.tools) for call in model.calls_about(request.tag))
        }
        request.say(f"/link {self._project}")
        await request.hear("is now an OpenCode session")
        request.questions += 1
        request.say(request.tag)
        await request.hear(request.answer)

    async def _propose(self, request: Request, use: Use) -> None:
        def report(call: Call) -> str:
            result = call.tool_results[0]
            return f"I could not propose it: {result}" if result.startswith("Error") else request.answer

        self._install.model.on(request.tag, use, report)
        request.ask(request.tag)
        await request.hear(request.answer)


async def _approve(request: Request) -> None:
    card = await request.hear("", button="Approve")
    request.approved = True
    for _ in range(2):
        request.tap(card, "Approve")
