"""A workspace's flood waits in a backlog, and a neighbour goes past it."""

import pytest

from tests.budgets.teams import new_team
from tests.install import eventually

_WAITING = "SELECT FROM updates WHERE backlog_of IS NOT NULL"


@pytest.mark.slow
async def test_a_neighbour_passes_a_flood_which_is_handled_once_and_in_order_across_a_crash(install):
    serving = await install.start()
    team = await new_team(install)
    flooders, neighbour = [await team.member() for _ in range(2)], install.member()
    for number in range(20):
        for flooder in flooders:
            flooder.say(f"/unknown{number}")
    neighbour.say("/unknown")
    await install.telegram.confirmed(neighbour.chat.messages[neighbour.chat.last_id].update_id)
    await serving.kill()
    assert await install.sql("SELECT FROM deliveries WHERE chat_id = $1", neighbour.user_id)
    assert await install.sql(_WAITING)

    flooders[0].say("/unknown20")
    await install.start()
    await eventually(lambda: install.sql(f"SELECT WHERE NOT EXISTS ({_WAITING})"))
    replies = "SELECT text FROM deliveries WHERE chat_id = $1 AND text LIKE '%/unknown%' ORDER BY seq"
    for flooder, count in zip(flooders, (21, 20), strict=True):
        commands = [text.split("`")[1] for (text,) in await install.sql(replies, flooder.user_id)]
        assert commands == [f"/unknown{number}" for number in range(count)]
    assert not await install.sql("SELECT FROM updates WHERE body IS NOT NULL")
