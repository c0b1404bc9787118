import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from demo.standin import Hold
from models.automations.recurrence import local
from tests.admin.client import operator
from tests.automations.desk import approve, ask, automate, far_off, fire, say
from tests.budgets.teams import new_team
from tests.install import OWNER, eventually


async def test_with_no_zone_the_assistant_asks_and_then_the_card_shows_the_times_that_fire(repodesk):
    member = repodesk.member()
    wanted = {"task": "reminder", "text": "Stand-up *now*", "repeat": "weekly", "time": "9:00"}
    wanted["weekdays"] = ["Monday", "tue", "wed", "thu", "fri"]
    card, told = await ask(repodesk, member, **wanted)
    assert card is None and "Ask the person which zone" in told

    choice = await say(member, "/timezone portland")
    assert choice.buttons == ["America/Los_Angeles", "America/New_York"]
    await member.tap(choice, "America/New_York")
    assert "Your time zone is now America/New_York" in (await member.next_message()).text

    card, _ = await ask(repodesk, member, **wanted)
    assert "every weekday at 09:00, America/New_York" in card.text and card.text.count(", 09:00 E") == 3
    assert "No automations" in (await say(member, "/automations")).text
    automation = await approve(repodesk, member, card)
    ((next_at,),) = await repodesk.sql("SELECT next_at FROM automations WHERE id = $1", automation)
    assert local(next_at, "America/New_York") in card.text
    assert "there already" in (await ask(repodesk, member, **wanted))[1]

    assert (await fire(repodesk, automation))["state"] == "delivered"
    assert (await member.next_message()).text == "Reminder: Stand-up *now*"


@pytest.mark.slow
async def test_a_reminder_for_a_minute_from_now_comes_by_the_clock_and_is_then_finished(repodesk):
    member = repodesk.member()
    await automate(repodesk, member, task="reminder", text="Tea", repeat="once", in_minutes=1)
    assert (await member.next_message(timeout=150)).text == "Reminder: Tea"
    assert "Finished." in (await say(member, "/automations")).text


async def test_a_schedule_made_in_a_topic_posts_its_final_answer_in_that_topic_until_it_is_gone(repodesk):
    private = repodesk.member()
    topic, general = repodesk.group.seat(private.user_id, 601), repodesk.group.seat(private.user_id)
    assert (
        "group's time zone is now Asia/Tokyo"
        in (await say(repodesk.group.seat(OWNER, 601), "/timezone TOKYO")).text
    )
    repodesk.model.on("Which flaky tests remain?", "Two of them.")
    automation = await automate(
        repodesk, topic, task="prompt", text="Which flaky tests remain?", timezone=None
    )
    elsewhere, typed = (
        len(general.bot_messages),
        len(repodesk.telegram.calls_to("sendChatAction", topic.chat_id)),
    )

    assert (await fire(repodesk, automation))["state"] == "delivered"
    assert (await topic.next_message()).text == "Two of them."
    assert len(general.bot_messages) == elsewhere and not private.bot_messages
    assert len(repodesk.telegram.calls_to("sendChatAction", topic.chat_id)) == typed

    other = repodesk.group.seat(repodesk.member().user_id, 601)
    listing = await say(other, "/automations")
    assert "Asia/Tokyo" in listing.text
    assert "Only its owner or an admin" in await other.tap(listing, f"Delete {automation.hex[-6:]}")

    lost = repodesk.group.seat(private.user_id, 602)
    reminder = await automate(repodesk, lost, task="reminder", text="Into the void")
    lost.delete_topic()
    assert [(await fire(repodesk, reminder))["cause"] for _ in range(2)] == ["destination_lost"] * 2
    assert "can no longer post" in (await private.next_message()).text
    assert "Blocked: I can no longer post" in (await say(private, "/automations")).text


async def test_a_week_of_downtime_gives_one_notice_and_run_now_runs_it_once(repodesk):
    member = repodesk.member()
    automation = await automate(repodesk, member, task="reminder", text="Water the plants")

    assert (await fire(repodesk, automation, timedelta(days=7)))["state"] == "missed"
    assert (await fire(repodesk, automation, timedelta(minutes=6)))["state"] == "missed"
    notice = await member.next_message()
    assert "skipped" in notice.text and "the times after it" in notice.text

    assert await member.tap(notice, "Run now") == "Running it now."
    assert (await member.next_message()).text == "Reminder: Water the plants"
    assert await member.tap(notice, "Run now") == "It has been run already."
    assert (await fire(repodesk, automation, timedelta(minutes=3)))["state"] == "delivered"
    assert len(await repodesk.sql("SELECT FROM occurrences WHERE automation_id = $1", automation)) == 3


async def test_a_later_outage_gives_a_notice_of_its_own(repodesk):
    member = repodesk.member()
    automation = await automate(repodesk, member, task="reminder", text="Feed the fish")
    an_hour_passes = "UPDATE occurrences SET ended_at = ended_at - interval '1 hour' WHERE automation_id = $1"
    for late in (timedelta(days=1), timedelta(minutes=6)):
        await fire(repodesk, automation, late)
        assert "skipped" in (await member.next_message()).text
        await repodesk.sql(an_hour_passes, automation)


async def test_resuming_one_whose_only_time_has_passed_says_so(repodesk):
    member = repodesk.member()
    automation = await automate(repodesk, member, task="reminder", text="Once", repeat="once")
    await say(member, "/automations pause")
    long_ago = """jsonb_set(plan::jsonb, '{when,date}', '"2020-01-01"')"""
    await repodesk.sql(f"UPDATE automations SET plan = {long_ago} WHERE id = $1", automation)
    assert "only time has passed" in (await say(member, "/automations resume")).text


async def test_one_set_up_in_a_group_can_post_in_private(repodesk):
    private = repodesk.member()
    topic = repodesk.group.seat(private.user_id, 604)
    card, _ = await ask(repodesk, topic, task="reminder", text="Just for me", privately=True, **far_off())
    assert "in your private chat" in card.text
    automation, in_topic = await approve(repodesk, topic, card), len(topic.bot_messages)

    await fire(repodesk, automation)
    assert (await private.next_message()).text == "Reminder: Just for me"
    assert len(topic.bot_messages) == in_topic


async def test_a_closed_topic_blocks_it_until_the_topic_is_reopened(repodesk):
    private = repodesk.member()
    topic = repodesk.group.seat(private.user_id, 605)
    automation = await automate(repodesk, topic, task="reminder", text="Back again")

    repodesk.group.topics[605].closed = True
    assert (await fire(repodesk, automation))["cause"] == "destination_lost"
    assert "can no longer post" in (await private.next_message()).text

    repodesk.group.topics[605].closed = False
    topic.announce(forum_topic_reopened={})
    assert "Next: " in (await say(topic, "/automations")).text.partition("Back again")[2]
    await fire(repodesk, automation)
    assert (await topic.next_message()).text == "Reminder: Back again"


@pytest.mark.slow
async def test_an_unlinked_group_blocks_it_and_its_owner_is_told_in_private(repodesk):
    team = await new_team(repodesk)
    admin = await team.member("admin")
    seat = (await team.group(admin)).seat(admin.user_id)
    automation = await automate(repodesk, seat, task="reminder", text="For the group")
    (group,) = await team.items("/groups")
    await team.delete(f"/groups/{group['id']}", version=group["version"])

    assert (await fire(repodesk, automation))["cause"] == "group_unlinked"
    assert "no longer linked" in (await admin.next_message()).text
    assert "Blocked: its group" in (await say(admin, "/automations")).text
    assert not any(message.text.startswith("Reminder") for message in seat.bot_messages)


@pytest.mark.slow
async def test_one_person_has_fifty_at_most_and_finished_ones_do_not_count(repodesk):
    member = repodesk.member()
    first = await automate(repodesk, member, task="reminder", text="One of many")
    waiting, _ = await ask(repodesk, member, task="reminder", text="Proposed in time", **far_off())
    copies = """
        INSERT INTO automations
        SELECT (jsonb_populate_record(a, jsonb_build_object('id', gen_random_uuid()))).*
        FROM automations a, generate_series(1, 49) WHERE id = $1
    """
    await repodesk.sql(copies, first)

    card, told = await ask(repodesk, member, task="reminder", text="One too many", **far_off())
    assert card is None and "can have 50 automations" in told
    await member.tap(waiting, "Approve")
    assert "can have 50 automations" in (await member.next_message()).text

    await repodesk.sql("UPDATE automations SET next_at = NULL WHERE id = $1", first)
    assert (await ask(repodesk, member, task="reminder", text="Room again", **far_off()))[0]


@pytest.mark.slow
async def test_it_is_paused_resumed_run_and_deleted_and_a_change_needs_a_new_approval(repodesk):
    member = repodesk.member()
    automation = await automate(repodesk, member, task="reminder", text="Old words")
    code, listing = automation.hex[-6:], await say(member, "/automations")

    assert await member.tap(listing, f"Pause {code}") == "Paused."
    await repodesk.telegram.until(lambda: f"Resume {code}" in listing.buttons)
    assert "Resumed." in (await say(member, f"/automations RESUME `{code.upper()}`")).text
    assert "by its code" in (await say(member, "/automations pause nothing")).text

    changed = {"task": "reminder", "text": "New words", "replaces": code, **far_off()}
    card, _ = await ask(repodesk, member, **changed)
    stale, _ = await ask(repodesk, member, **changed | {"text": "Other words"})
    await fire(repodesk, automation)
    assert (await member.next_message()).text == "Reminder: Old words"
    assert await approve(repodesk, member, card) == automation
    await member.tap(stale, "Approve")
    assert "changed or deleted" in (await member.next_message()).text
    assert "New words" in (await ask(repodesk, member, "list_automations"))[1]

    assert "Running it now." in (await say(member, "/automations run")).text
    assert (await member.next_message()).text == "Reminder: New words"
    assert "Deleted." in (await say(member, f"/automations delete {code}")).text
    assert not await repodesk.sql("SELECT FROM automations WHERE id = $1", automation)


@pytest.mark.slow
async def test_each_block_stops_it_and_is_named(repodesk):
    team = await new_team(repodesk)
    member = await team.member()

    async def blocked(automation):
        cause = (await fire(repodesk, automation))["cause"]
        assert (await team.get(f"/automations/{automation}"))["blocked"] == cause
        return cause

    repodesk.model.on("Spend it all", "Spent.")
    dear = await automate(repodesk, member, task="prompt", text="Spend it all", dollars_per_month=0.5)
    await fire(repodesk, dear)
    assert (await member.next_message()).text == "Spent."
    await repodesk.sql("UPDATE charges SET amount = 0.5 WHERE schedule_id = $1", dear)
    assert [await blocked(dear), await blocked(dear)] == ["budget_exhausted"] * 2
    assert "is used up" in (await member.next_message()).text
    assert "Blocked: its budget" in (await say(member, "/automations")).text
    assert len(repodesk.model.calls_about("Spend it all")) == 1

    assert "No enabled skill" in (await ask(repodesk, member, task="skill", skill="triage", **far_off()))[1]
    skill = await team.post(
        "/skills", {"files": {"SKILL.md": "---\nname: triage\ndescription: Sorts\n---\nSort."}}
    )
    switch = "UPDATE guidance SET approved = 1, enabled = $2 WHERE id = $1"
    await repodesk.sql(switch, skill["id"], True)
    skilled = await automate(repodesk, member, task="skill", skill="Triage")
    repodesk.model.on("Use the skill triage.", "Sorted.")
    await fire(repodesk, skilled)
    assert (await member.next_message()).text == "Sorted."
    await repodesk.sql(switch, skill["id"], False)
    assert await blocked(skilled) == "skill_disabled"

    await team.change(paused=True)
    assert await blocked(skilled) == "workspace_paused"
    await team.change(paused=False)
    await team.remove(member)
    assert await blocked(skilled) == "owner_removed"


async def test_an_operator_proposes_and_only_the_members_approval_sets_it_up(repodesk):
    team = await (await operator(repodesk)).new_workspace()
    member = await team.member()
    plan = {"task": "reminder", "text": "From the API", **far_off()}
    assert (await team.send("POST", "/automations", {"user_id": 42, "plan": plan})).status == 422

    proposal = await team.post("/automations", {"user_id": member.user_id, "plan": plan})
    assert len(proposal["upcoming"]) == 3 and not await team.items("/automations")
    path = f"/automations/{await approve(repodesk, member, await member.next_message())}"
    assert (await team.get(path))["next_at"] == proposal["upcoming"][0]

    paused = await team.change(path, paused=True)
    assert paused["next_at"] is None
    assert (await team.send("PATCH", path, {"version": 1, "paused": False})).status == 409
    await team.post(f"{path}/run")
    assert (await member.next_message()).text == "Reminder: From the API"
    (occurrence,) = await eventually(lambda: team.items(f"{path}/occurrences"))
    assert occurrence["by_hand"]

    await team.put(path, {"version": paused["version"], "plan": plan | {"text": "Changed"}})
    assert (await team.get(path))["plan"]["text"] == "From the API"
    await approve(repodesk, member, await member.next_message())
    resumed = await team.change(path, paused=False)
    assert resumed["plan"]["text"] == "Changed" and datetime.fromisoformat(resumed["next_at"]) > datetime.now(
        UTC
    )
    await team.delete(path, version=resumed["version"])
    assert not await team.items("/automations")


async def test_a_double_tap_on_delete_asks_first_and_never_reaches_the_neighbour(repodesk):
    member = repodesk.member()
    first, second = [await automate(repodesk, member, task="reminder", text=text) for text in ("One", "Two")]
    receipt = repodesk.telegram.inject(
        "sendMessage", Hold(after=True, when=lambda call: "Delete" in str(call.get("reply_markup")))
    )
    code, listing = first.hex[-6:], await say(member, "/automations")
    neighbour = list(listing.buttons)[3:]

    asyncio.get_running_loop().call_later(0.5, receipt.released.set)  # the tap overtakes it
    await member.tap(listing, f"Delete {code}")
    await repodesk.telegram.until(lambda: "Keep it" in listing.buttons)
    assert list(listing.buttons) == [f"Yes, delete {code}", "Keep it", *neighbour]
    assert await member.tap(listing, "Keep it") == "Kept."
    await repodesk.telegram.until(lambda: f"Delete {code}" in listing.buttons)
    await member.tap(listing, f"Delete {code}")
    await repodesk.telegram.until(lambda: "Keep it" in listing.buttons)
    assert await member.tap(listing, f"Yes, delete {code}") == "Deleted."

    await repodesk.telegram.until(lambda: list(listing.buttons) == [f"Deleted {code}", *neighbour])
    assert "no longer there" in await member.tap(listing, f"Deleted {code}")
    left = await repodesk.sql("SELECT id FROM automations WHERE user_id = $1", member.user_id)
    assert [row["id"] for row in left] == [second]
