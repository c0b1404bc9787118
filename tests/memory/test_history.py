import pytest

from tests.admin.client import operator
from tests.install import OWNER


async def capturing(team):
    group = await team.group()
    await team.say(group.seat(OWNER), "/capture on")
    return group


async def test_only_an_admin_turns_capture_on_and_the_group_is_told(team):
    group = await team.group()
    member, admin = team.seat(group, 4), group.seat(OWNER, 4)
    await team.chat(member, "walrus before")
    assert "Only an admin" in (await team.say(member, "/capture on")).text

    assert "Capture is on" in (await team.say(admin, "/capture  ON ")).text
    assert "Capture is on" in (await group.seat(OWNER).next_message()).text
    await team.chat(member, "walrus during")
    assert "Capture is off" in (await team.say(admin, "/capture off")).text
    await team.chat(member, "walrus after")

    found = await team.search(member, query="walrus")
    assert [f"walrus {when}" in found for when in ("before", "during", "after")] == [False, True, False]
    assert "Capture is off" in found


async def test_an_operator_switches_capture_and_the_group_is_told(team):
    group = await team.group()
    ((group_id,),) = await team.sql("SELECT id FROM groups WHERE chat_id = $1", group.id)
    workspace, path = await (await operator(team.install)).workspace(), f"/groups/{group_id}/capture"
    change = {"version": (await workspace.get(path))["version"], "on": True}

    assert (await workspace.put(path, change))["on"]

    assert "Capture is on" in (await group.seat(OWNER).next_message()).text
    assert (await workspace.send("PUT", path, change)).status == 409


async def test_search_goes_by_words_person_and_date_and_links_to_the_message(team):
    group = await capturing(team)
    tester, writer = team.seat(group, 9, name="The Tester"), team.seat(group, 9, name="The Writer")
    old = await team.chat(tester, "we migrated the queues")
    await team.sql("UPDATE messages SET created_at = '2020-05-04 23:30Z' WHERE chat_id = $1", group.id)
    await team.chat(writer, "migrating a queue is slow")

    both = await team.search(tester, query="migrate queue")
    assert both.index("migrating a queue") < both.index("we migrated")
    assert f"https://t.me/c/{str(group.id)[4:]}/9/{old.id} " in both
    for narrower in ({"person": "@TESTER"}, {"person": "me"}, {"since": "2020-05-04", "until": "2020-05-04"}):
        found = await team.search(tester, query="queue", **narrower)
        assert "we migrated" in found
        assert "migrating" not in found
    assert "migrating" in await team.search(tester, person="writer")
    assert "No member goes by" in await team.search(tester, person="%")
    assert "These have some" in await team.search(tester, query="slow giraffe")


async def test_an_answer_is_found_with_its_link_and_an_edit_by_its_new_words(team):
    team.on("which cache", "The pelican cache.")
    member = team.seat(await capturing(team))
    said = await team.chat(member, "the flamingo branch")
    answer = await team.say(member, "@RepoDeskBot which cache?")
    await team.handled(member.edit(said, "the heron branch"))

    assert f"/{answer.id} : The pelican cache." in await team.search(member, query="pelican")
    assert "No message matches" in await team.search(member, query="flamingo")
    assert "the heron branch" in await team.search(member, query="heron")


@pytest.mark.parametrize(
    ("said", "finds", "misses"),
    [
        ("我们决定用Redis做数据库缓存。", ["数据库", "缓存", "redis", "库", "决定 缓存"], "据数"),
        ("デプロイは火曜日に行います", ["火曜日", "ﾃﾞﾌﾟﾛｲ"], "水木"),
        ("เราตัดสินใจใช้ฐานข้อมูลใหม่", ["ฐานข้อมูล"], "กุ้ง"),
        (
            "Über shop/cart.py, see TAX_RATE!",
            ["cart", "shop/cart.py", "tax_rate", "über", "'cart' & !("],
            "car",
        ),
    ],
)
async def test_search_serves_every_script(team, said, finds, misses):
    member = team.member()
    await team.say(member, said)

    for query in finds:
        assert "Matches:" in await team.search(member, query=query), query
    assert "No message matches" in await team.search(member, query=misses)


async def test_a_query_of_no_real_words_finds_nothing_and_breaks_nothing(team):
    member = team.member()

    for query in ("the of", "\\ \0 ':*", "x" * 1000):
        assert "No message matches" in await team.search(member, query=query, until="0001-01-02")
