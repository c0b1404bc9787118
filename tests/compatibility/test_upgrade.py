"""A released RepoDesk is left in the middle of its work, and today's code carries that on."""

import pytest

from demo.standin import Answer
from infra.embedded.postgres import running_postgres
from infra.embedded.supervision import free_port
from infra.review.ocr import fetch_ocr
from tests.automations.desk import automate, fire
from tests.coding.scripts import ask, write
from tests.coding.team import PATIENCE, Job
from tests.compatibility.released import RELEASES, check_out, released_process
from tests.install import REPO, Process, eventually
from tests.review.pulls import FILES, Proposal, claim

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


class OpenWork:
    """A waiting approval, a schedule, a waiting task, an open review and an uncertain send."""

    def __init__(self, install):
        self.install = install
        self.approver, self.planner, self.reader = (install.member() for _ in range(3))
        self.job = Job(install, install.owner)

    async def begin(self):
        install, job = self.install, self.job
        self.card = await install.proposal(self.approver, "Filed across an upgrade")
        self.reminder = await automate(install, self.planner, task="reminder", text="Water the plants")
        await job.start(ask("Which colour?", "Crimson", "Teal"))
        self.question = await job.hear("Which colour?")

        install.model.on("unconfirmed", "The unconfirmed answer.")
        install.telegram.inject(
            "sendMessage", Answer(502, when=lambda sent: "unconfirmed answer" in sent["text"])
        )
        self.reader.say("unconfirmed")
        self.notice = await self.reader.next_message()

        # GitHub is busy, so the review is paid for and waits to be published.
        self.outage = install.github.inject("create_review", Answer(429, times=10_000))
        self.pr = Proposal(install, install.repo, claim()).open()
        install.owner.say(f"/review {REPO} {self.pr.pull.number}")
        await install.owner.tap(await job.hear("Review this pull request?"), "Approve")
        await eventually(lambda: install.sql("SELECT FROM reviews WHERE stumbles > 0"), PATIENCE)
        await install.idle()

    async def finish(self):
        install, job = self.install, self.job
        job.codex(write("paint.txt", "teal"), "Painted.", on="Teal")
        await self.approver.tap(self.card, "Approve")
        await self.reader.tap(self.notice, "Send again")
        await job.seat.tap(self.question, "Teal")

        assert (await fire(install, self.reminder))["state"] == "delivered"
        await job.hear("Opened pull request")
        await eventually(lambda: self.card.text.endswith("Approved and done."))
        await install.idle()
        assert sum("Water the plants" in message.text for message in self.planner.bot_messages[-1:]) == 1
        assert [message.text for message in self.reader.bot_messages].count("The unconfirmed answer.") == 1
        assert len(install.model.calls_about("unconfirmed")) == 1
        assert [issue.title for issue in install.repo.issues].count("Filed across an upgrade") == 1
        assert (len(job.issues), len(job.pulls), job.read("paint.txt")) == (1, 1, "teal\n")


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("carried_by", ["home", "backup"])
async def test_open_work_of_a_release_carries_on(install, tmp_path, release, carried_by):
    await fetch_ocr(print)
    install.repo.commit(FILES)
    embedded = {"DATABASE_URL": None, "TEMPORAL_ADDRESS": None, "TEMPORAL_UI_PORT": free_port()}
    install.process = released_process(check_out(release, tmp_path / "released"))
    old, work, backup = await install.start(**embedded), OpenWork(install), tmp_path / "released.zip"
    try:
        install.env["DATABASE_URL"] = running_postgres(install.home)
        assert [row[0] for row in await install.sql("SELECT * FROM alembic_version")] == ["0002"]
        await work.begin()
        if carried_by == "backup":
            assert (await install.run("backup", backup, "--with-key", **embedded)).code == 0
    finally:
        await old.stop()
    install.process, work.outage.times = Process, 0

    if carried_by == "backup":
        install.home = embedded["REPODESK_HOME"] = tmp_path / "new home"
        for command in (("restore", backup), ("resume",)):
            assert (await install.run(*command, **embedded)).code == 0, install.output
    new = await install.start(**embedded)
    try:
        install.env["DATABASE_URL"] = running_postgres(install.home)
        await work.finish()

        if carried_by == "home":
            await work.pr.reaches("published")
            assert len(work.pr.reviews) == len(work.pr.asked()) == 1
            assert "workflow_restarted" not in new.output
        else:  # the old installation may have published it since
            await work.job.hear("restored from a backup")
            assert not work.pr.reviews
    finally:
        await new.stop()
