"""The buttons that change running work, pressed in a browser while that work really runs."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.async_api import expect

from demo.model import Say
from infra.embedded.supervision import free_port
from tests.admin.client import operator
from tests.automations.desk import approve, ask, automate, fire
from tests.coding.processes import running_with
from tests.coding.scripts import write
from tests.coding.team import Job
from tests.install import OWNER, REPO, eventually
from tests.opencode.bot import sees
from tests.operations.at_work import at_work
from tests.panel.tab import claimed

pytestmark = pytest.mark.slow


async def open_panel(install, tab):
    await tab.sign_in(await claimed(install))
    await tab.page.goto(f"{install.url}/admin")


async def open_newest(tab, menu, depth=1):
    await tab.go("Team" if menu == "Groups" else "Work", menu)
    for _ in range(depth):
        async with tab.page.expect_navigation():
            await tab.page.locator("#table0 tbody a").first.click()


@pytest.mark.timeout(600)
async def test_each_kind_of_work_shows_its_timeline_leads_to_its_workflow_and_is_cancelled(install, tab):
    install.env |= {"TEMPORAL_ADDRESS": None, "TEMPORAL_UI_PORT": free_port()}
    async with at_work(install) as work:
        member, findings = install.member(), []
        install.model.on("take your time", Say("Too late.", gate=work.gate))
        member.say("take your time")
        await eventually(lambda: install.model.calls_about("take your time"))
        await open_panel(install, tab)

        for menu, depth, what, effect in (
            ("Runs", 1, "request", "Model call"),
            ("Tasks", 1, "task", "GitHub issue"),
            ("Reviews", 1, "review", "Model call"),
            ("OpenCode", 2, "turn", "OpenCode prompt"),
        ):
            await open_newest(tab, menu, depth)
            await expect(tab.page.locator(".timeline")).to_contain_text(effect)
            findings += await tab.inspect(f"running-{what}")
            link = await tab.page.get_by_role("link", name="Open in Temporal").get_attribute("href")
            # The address of the UI's page is also that of the API call which fills it.
            shown = await tab.page.request.get(link.replace("/namespaces/", "/api/v1/namespaces/"))
            assert (await shown.json())["workflowExecutionInfo"]["status"].endswith("RUNNING"), link
            assert (await tab.page.request.get(link)).ok
            await tab.click(f"Cancel this {what}")
            await tab.click(f"Cancel this {what}")
            await tab.sees(f"Done: cancel this {what}")
            await expect(tab.page.locator(".timeline")).to_contain_text("cancelled")

        assert findings == []
        await sees(member, "An operator stopped this request.")
        await work.job.card_says("ancelled")
        await work.hear(f"#{work.pr.pull.number}: The review")
        await sees(work.topic, "Cancelled.")
        await eventually(lambda: not running_with(work.phrase))

        job = await Job(install, install.owner).start(Say("Half", cut=True))
        await job.hear("Paused:")
        job.codex(write("whole.txt", "Done."), "It is done.", on="Your last turn was interrupted")
        await open_newest(tab, "Tasks")
        await tab.click("Retry")
        await job.hear("Opened pull request")
        await tab.page.reload()
        await expect(tab.page.locator(".timeline")).to_contain_text("Pull request")
        assert await tab.inspect("delivered-task") == []
        await tab.page.close()  # or its refresh would find no server
        await work.serving.stop()


async def test_a_missed_schedule_is_found_from_the_overview_then_run_and_edited(install, tab):
    await install.start()
    owner, team = install.owner, await (await operator(install)).workspace()
    plan = {"task": "prompt", "text": "Any news?", "repeat": "weekly", "weekdays": ["mon", "fri"]}
    schedule = await automate(install, owner, **plan, dollars_per_month=2.5)
    card, _ = await ask(install, owner, "propose_subscription", repo=REPO, events=["releases"])
    subscription = await approve(install, owner, card)
    assert (await fire(install, schedule, ago=timedelta(hours=1)))["state"] == "missed"
    await open_panel(install, tab)

    await tab.click("1 missed schedule in “default”")
    missed = tab.page.locator("tr", has=tab.page.locator("[data-label=Missed]", has_text="Yes"))
    await missed.get_by_role("link").click()
    await tab.click("Run now")
    await eventually(lambda: install.sql("SELECT FROM occurrences WHERE by_hand AND ended_at IS NOT NULL"))

    before = (await team.get(f"/automations/{schedule}"))["plan"]
    await tab.click("Edit")
    assert await tab.inspect("edit-schedule") == []
    await tab.submit({"Time": "25:00"}, refused=422)
    await tab.sees_beside("Time", "not in the right form. HH:MM")
    await tab.submit({"Time": "7:30"})
    await approve(install, owner, await sees(owner, "Change this automation?"))
    after = (await team.get(f"/automations/{schedule}"))["plan"]
    assert after == before | {"when": before["when"] | {"time": "07:30:00"}}

    async def edited(repeat, fields):
        await tab.click("Edit")
        await tab.page.get_by_label("Repeat").select_option(repeat)
        await tab.submit(fields)
        await approve(install, owner, await sees(owner, "Change this automation?"))
        return (await team.get(f"/automations/{schedule}"))["plan"]["when"]

    assert (await edited("daily", {"Time": "7:30"}))["repeat"] == "daily"
    later = f"{datetime.now(UTC) + timedelta(days=30):%Y-%m-%d}"
    assert (await edited("once", {"Date": later}))["date"] == later
    assert (await edited("once", {"In minutes": "90"}))["date"] < later

    await tab.page.goto(f"{install.url}/admin/workspaces/default/automations/{subscription}")
    await tab.click("Edit")
    await tab.page.get_by_label("new issues").check()
    await tab.click("Save")
    await approve(install, owner, await sees(owner, "Change this automation?"))
    assert (await team.get(f"/automations/{subscription}"))["plan"]["events"] == ["releases", "new_issues"]


async def test_the_github_app_is_created_and_a_groups_time_zone_is_set_and_cleared(install, tab):
    await install.start()
    await open_panel(install, tab)
    for name in ("Deployment", "Create a GitHub App"):
        await tab.click(name)
    await tab.submit({"Name": "Shop Desk"})
    await tab.page.locator(".result a").click()
    await tab.click("Continue on GitHub")
    await tab.sees("Enable Device Flow")
    assert await tab.inspect("app-created") == []
    for name in ("Back to the panel", "Deployment"):
        await tab.click(name)
    await tab.sees("shop-desk")

    in_group = install.group.seat(OWNER)
    await open_newest(tab, "Groups")
    await tab.click("Change the time zone")
    await tab.submit({"Time zone": "Mars/Olympus"}, refused=422)
    await tab.submit({"Time zone": " asia/tokyo "})
    in_group.say("/timezone")
    await sees(in_group, "Asia/Tokyo")
    await tab.click("Change the time zone")
    await tab.submit({"Time zone": ""})
    in_group.say("/timezone")
    await sees(in_group, "No time zone is set")
