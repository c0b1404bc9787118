"""While a token is refused, work waits and the truth is told."""

import pytest

from tests.automations.desk import approve, ask, automate, ended, make_due, say
from tests.install import REPO, eventually
from tests.recovery.shown import is_over, is_told


@pytest.mark.slow
async def test_a_reminder_waits_for_a_working_bot_token(repodesk):
    member, telegram, token = repodesk.member(), repodesk.telegram, repodesk.telegram.token
    reminder = await automate(repodesk, member, task="reminder", text="Water the plants")
    await repodesk.idle()
    said = len(member.bot_messages)
    refused = "SELECT attempt FROM effects WHERE cause = 'telegram_bad_token' AND state = 'released'"
    telegram.token = "revoked"
    try:
        due = await make_due(repodesk, reminder)
        member.say("/help")  # which ends the poll that was open
        await eventually(lambda: repodesk.sql(refused))
        await is_told(repodesk, "bot_token")
    finally:
        telegram.token = token

    assert (await ended(repodesk, reminder, due))["state"] == "delivered"
    await is_over(repodesk, "bot_token")
    assert sum("Water the plants" in message.text for message in member.bot_messages[said:]) == 1


@pytest.mark.slow
async def test_a_subscription_does_not_claim_to_listen_while_github_refuses_the_token(repodesk):
    member, github, token = repodesk.member(), repodesk.github, repodesk.github.token
    card, _ = await ask(repodesk, member, "propose_subscription", repo=REPO, events=["new_issues"])
    await approve(repodesk, member, card)
    troubled = "SELECT FROM repositories WHERE trouble IS NOT NULL"
    grant = github.grants.pop(token)
    try:
        await eventually(lambda: repodesk.sql(troubled))
        assert "Blocked: GitHub refuses" in (await say(member, "/automations")).text
    finally:
        github.grants[token] = grant
    await eventually(lambda: repodesk.sql(f"SELECT WHERE NOT EXISTS ({troubled})"))
    assert "Listening." in (await say(member, "/automations")).text
