"""An approval's last word is true, whatever changed between its write and that word."""

import contextlib

from tests.durability.triggers import failing
from tests.install import eventually
from tests.plugins.test_plugins import installed


@contextlib.asynccontextmanager
async def paused(install, seat):
    change = (
        "UPDATE workspaces SET paused = $1 WHERE id IN (SELECT workspace_id FROM members WHERE user_id = $2)"
    )
    await install.sql(change, True, seat.user_id)
    try:
        yield
    finally:
        await install.sql(change, False, seat.user_id)


async def verdict_after_a_pause(install, seat, card, written):
    """The approval cannot close until its workspace has been paused."""
    async with contextlib.AsyncExitStack() as pause:
        async with failing(install, "UPDATE ON approvals", "NEW.state = 'done'"):
            await seat.tap(card, "Approve")
            await eventually(written)
            await pause.enter_async_context(paused(install, seat))
        return await seat.next_message()


async def test_an_issue_opened_just_before_a_pause_is_reported_as_opened(repodesk):
    member = repodesk.member()
    card = await repodesk.proposal(member, "Just before the pause")

    def issues():
        return [issue for issue in repodesk.repo.issues if issue.title == "Just before the pause"]

    verdict = await verdict_after_a_pause(repodesk, member, card, issues)

    assert verdict.links == [issue.html_url for issue in issues()]
    assert card.text.endswith("Approved and done.")


async def test_a_plugin_that_ran_just_before_a_pause_is_reported_as_run(repodesk, tmp_path):
    plugin = await installed(repodesk, tmp_path)
    await plugin.grant("write")
    card = await plugin.card(plugin.use("write", text="in time"))

    verdict = await verdict_after_a_pause(repodesk, plugin.member, card, lambda: plugin.notes)

    assert "Written." in verdict.text
    assert plugin.notes == ["in time"]


async def test_a_pause_before_the_write_still_stops_it(repodesk):
    member = repodesk.member()
    card = await repodesk.proposal(member, "After the pause")

    async with paused(repodesk, member):
        await member.tap(card, "Approve")
        assert (await member.next_message()).text == "I stopped, because the workspace is paused."

    assert "After the pause" not in [issue.title for issue in repodesk.repo.issues]
