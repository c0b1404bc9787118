import asyncio
import time

from tests.budgets.teams import ask, new_team
from tests.install import eventually


async def test_a_workspace_that_floods_is_told_to_slow_down_once_and_others_are_answered(install):
    await install.start(WORKSPACE_REQUESTS_PER_MINUTE=2)
    install.model.default = "An answer."
    team = await new_team(install)
    flooder, neighbour = await team.member(), install.member()
    if (left := 60 - time.time() % 60) < 1:
        await asyncio.sleep(left)

    for number in range(6):
        flooder.say(f"question {number}")
    answers = [await ask(neighbour, "one of three") for _ in range(3)]
    await install.idle()

    assert answers == ["An answer."] * 3
    [notice] = [message for message in flooder.bot_messages if "slow down" in message.text]
    assert "limit of 2 requests a minute" in notice.text
    assert len(await install.sql("SELECT FROM runs WHERE user_id = $1", flooder.user_id)) == 2

    flooder.say("/cancel")
    await eventually(lambda: len(flooder.bot_messages) == 4)
