import pytest

from demo.model import Say
from tests.automations.desk import automate, fire
from tests.budgets.teams import new_team


@pytest.mark.slow
async def test_retrying_a_scheduled_prompt_counts_against_its_schedule(repodesk):
    member = await (await new_team(repodesk)).member()
    repodesk.model.on("Sum up the week", Say("Half an ans", cut=True))
    automation = await automate(repodesk, member, task="prompt", text="Sum up the week", dollars_per_month=5)
    await fire(repodesk, automation)
    await member.tap(await member.next_message(), "Retry")
    notice = await member.next_message()

    await repodesk.sql("UPDATE charges SET amount = 2.5 WHERE schedule_id = $1", automation)
    await member.tap(notice, "Retry")

    assert "schedule's budget for the month is used up" in (await member.next_message()).text
    assert len(repodesk.model.calls_about("Sum up the week")) == 2
