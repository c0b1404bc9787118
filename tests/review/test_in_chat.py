"""Findings in the chat, and the ways in which the team closes them."""

import pytest

from tests.coding.scripts import write
from tests.coding.team import Job
from tests.install import eventually
from tests.review.pulls import CART, Proposal, claim


@pytest.mark.slow
async def test_findings_are_shown_explained_fixed_and_dismissed_from_the_chat(repodesk, team):
    admin, reader = Job(repodesk, team.admin, team.repo), await team.person("read")
    claims = [claim(severity="critical"), claim("def average(items):", "No docstring", severity="low")]
    pr = Proposal(
        repodesk, team.repo, *claims, claim("    total = sum(items)", "Slow", severity="medium")
    ).open()
    admin.seat.say(f"/review {pr.pull.number}")
    await admin.seat.tap(await admin.hear("Review this pull request?"), "Approve")
    result = await admin.hear("3 new findings")
    assert (
        f"1. Critical: Divides by zero ({CART}:51)" in result.text and "3. Low: No docstring" in result.text
    )
    await admin.seat.tap(result, "Explain 1")
    assert "total / len(items)" in (await admin.hear("an empty list raises")).text

    await admin.seat.tap(result, "Dismiss 3")
    admin.seat.say("We do not document private helpers", reply_to=await admin.hear("dismissed finding 3"))
    rule = await admin.hear("Save this instruction?")
    await admin.seat.tap(rule, "Approve")
    await repodesk.telegram.until(lambda: "Approved and done" in rule.text)

    pr.inline[0].resolve(by=reader.login)
    pr.inline[1].resolve(by=team.admin.login)
    await eventually(lambda: "Slow" not in pr.summary_text)
    assert "Divides by zero" in pr.summary_text and "No docstring" not in pr.summary_text

    repodesk.model.on("Fix finding 1.", write("guard.py", "x = 1"), "Guard against an empty list")
    await admin.seat.tap(result, "Fix 1")
    await admin.seat.tap(await admin.hear("Start this task?"), "Approve")
    await admin.seat.tap(await admin.hear("Added a commit"), "Review it")
    await admin.seat.tap(await admin.hear("Review this pull request?"), "Approve")
    await admin.hear("no new findings, 1 open")
    assert team.repo.read("guard.py", pr.branch) and "We do not document private" in pr.asked()[-1].text
