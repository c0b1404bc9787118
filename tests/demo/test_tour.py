"""The demo's tour, by taps alone, on a phone."""

import re

import pytest
from playwright.async_api import expect

from tests.demo.visitor import PATIENCE, Visitor


@pytest.mark.slow
@pytest.mark.timeout(900)
async def test_the_tour_leads_from_a_question_to_merged_pull_requests(install, phone):
    visitor = await Visitor.arrive(install, phone)
    await visitor.save("start")

    await visitor.follow("How is the total of a cart worked out?")
    answer = await visitor.hears("adds 20% tax")
    await visitor.save("ask")
    file = await visitor.open_link(answer.get_by_role("link").first)
    await expect(file.locator(".cited").first).to_contain_text("def total")
    await file.close()

    await visitor.follow("/inbox")
    await visitor.hears(r"#1.*#4.*#5.*#6")
    await visitor.save("inbox")

    await visitor.follow("Why is CI failing on #5?")
    await visitor.hears(r"shop/shipping\.py:9.*AssertionError: 4\.5 != 0")
    await visitor.save("explain")

    await visitor.follow("/task #5 Fix the failing test")
    await visitor.approve("Start this task")
    await visitor.hears("Ship an order of exactly 50")
    await expect(phone.locator("#next")).to_have_text("/review 4", timeout=PATIENCE)
    await visitor.save("fix")

    await visitor.follow("/review 4")
    await visitor.approve("Review this pull request")
    finding = await visitor.hears("A discount makes the amount negative")
    await visitor.save("review")
    pull = await visitor.open_link(finding.locator("a[href*='/pull/4']").first)
    await expect(pull.locator(".thread")).to_contain_text("becomes -180")
    assert "repodesk:" not in await pull.content()
    await visitor.save("github", pull)
    await pull.close()
    await visitor.follow("Fix 1")
    await visitor.approve("Start this task")
    await visitor.hears("Divide a discount's percentage by 100")

    await visitor.follow("Merge #6")
    await visitor.approve("Merge this pull request")
    await visitor.hears("^✓ Merge")
    await visitor.save("merge")

    await visitor.follow("Switch to teammate")
    await visitor.follow("Approve #5")
    await visitor.approve("Approve this pull request")

    await visitor.follow("Switch to lead")
    await visitor.follow("/recap")
    recap = await visitor.hears(r"Recap.*Merged.*Ignore letter case")
    await visitor.save("recap")
    for address in set(await recap.get_by_role("link").evaluate_all("links => links.map(a => a.href)")):
        assert (await phone.request.get(address)).ok, address

    await visitor.follow("Merge #5")
    await visitor.approve("Merge this pull request")
    merged = await visitor.open_link((await visitor.hears("^✓ Merge")).get_by_role("link").first)
    await expect(merged.locator("#checks")).to_contain_text(
        re.compile("Merged by lead.*teammate.*passed", re.S)
    )
    await merged.close()

    await visitor.open_chat("General")
    post = await visitor.hears("test_an_order_of_50_ships_free")
    await expect(post.locator(".buttons button")).to_have_text(["Explain", "Re-run", "Fix"])
    await visitor.save("group")
    await visitor.open_chat("RepoDesk")
    await visitor.leave()
