import asyncio

from demo.model import Say, Use
from demo.standin import HangUp
from tests.install import OWNER, REPO
from tests.memory.team import CLASSIFIER, extends


async def test_someone_who_never_uses_reply_can_follow_up(team):
    team.on("how is the cart totalled", "By summing " + "prices, " * 200 + "then tax.")
    member = team.member()
    for number in range(7):
        await team.ask(member, f"small talk {number}")
    await team.ask(member, "how is the cart totalled?")

    prompt = await team.ask(member, "and the tests?")

    asked = [turn.text for turn in prompt.turns if turn.role == "user"]
    assert asked == [*(f"small talk {n}" for n in range(2, 7)), "how is the cart totalled?", "and the tests?"]
    assert prompt.turns[-2].text.endswith("prices, then tax.")


async def test_with_the_digest_off_only_a_reply_has_context(team):
    member = team.member()
    settings = await team.say(member, "/settings")
    await member.tap(settings, next(label for label in settings.buttons if "recent threads" in label))
    first = await team.say(member, "about apples")

    assert "apples" not in (await team.ask(member, "about pears")).text
    prompt = await team.ask(member, "more on that", reply_to=first)
    assert "apples" in prompt.text
    assert "pears" not in prompt.text


async def test_a_private_topic_is_one_thread(team):
    topic = team.private_topic()
    other = team.telegram.private(topic.user_id, topic_id=8)
    for number in range(8):
        await team.ask(topic, f"point {number}")

    assert "point" not in (await team.ask(other, "a fresh start")).text
    assert "point 0" in (await team.ask(topic, "sum it up")).text


async def test_in_a_group_each_has_their_own_thread_until_they_reply(team):
    team.on("read the cart", Use("read_file", repo=REPO, path="shop/cart.py"), "It adds tax.")
    group = await team.group()
    first, second = team.seat(group, 5), team.seat(group, 5, name="Reviewer")
    answer = await team.say(first, "@RepoDeskBot read the cart")

    assert "cart" not in (await team.ask(second, "something of my own")).text

    joined = await team.ask(second, "how much tax?", reply_to=answer)
    assert [turn.text for turn in joined.turns[1:3]] == ["read the cart", "It adds tax."]
    assert joined.question.startswith("[Reviewer writes] how much tax?")
    assert "TAX_RATE" not in joined.text, "what a tool showed one person is not replayed for another"
    assert "how much tax?" in (await team.ask(first, "and then?", reply_to=answer)).text


async def test_a_reply_joins_an_answer_whose_delivery_telegram_never_confirmed(team):
    group = await team.group()
    first, second = team.seat(group), team.seat(group)
    team.telegram.inject("sendMessage", HangUp(after=True))
    answer = await team.say(first, "@RepoDeskBot about the lost receipt")
    await first.next_message()

    assert "lost receipt" in (await team.ask(second, "tell me more", reply_to=answer)).text


async def test_questions_sent_at_once_are_answered_in_order_and_see_each_other(team):
    gate = asyncio.Event()
    team.on("the slow one", Say("Slow answer.", gate=gate))
    member = team.member()
    member.say("the slow one")
    await team.chat(member, "the quick one")
    gate.set()

    assert [(await member.next_message()).text for _ in range(2)] == ["Slow answer.", "Fine."]
    assert team.prompt("the quick one").turns[-2].text == "Slow answer."


async def test_a_question_that_got_no_answer_can_be_referred_to_and_is_not_doubled_by_retry(team):
    team.on("a hard one", Say("Half an answer", cut=True))
    topic = team.private_topic()
    notice = await team.say(topic, "a hard one")
    assert "a hard one" in (await team.ask(topic, "what went wrong?")).text

    team.on("a hard one", "Solved.")
    await topic.tap(notice, "Retry")
    await topic.next_message()
    assert team.prompt("a hard one").text.count("a hard one") == 1


async def test_a_clear_reply_without_a_mention_is_answered_in_its_thread(team):
    member = team.seat(await team.group())
    first = await team.ask(member, "where is sign-in?")

    await team.say(member, "and where is sign-out?")

    assert extends(team.prompt("and where is sign-out?"), first)
    assert len(team.calls(CLASSIFIER, "and where is sign-out?")) == 1


async def test_talk_after_an_answer_costs_one_small_call_and_gets_no_answer(team):
    group = await team.group()
    member = team.seat(group)
    await team.say(group.seat(OWNER), "/capture on")
    await team.ask(member, "where is the basket?")
    calls = len(team.model.calls)

    await team.chat(member, "off to lunch")
    await team.chat(member, "anyone coming?")
    team.rules[CLASSIFIER] = "It could be a reply"
    await team.ask(member, "where is the till?")
    await team.chat(member, "is it, though?")

    assert [bool(call.tools) for call in team.model.calls[calls:]] == [False, True, False]
    assert len(member.bot_messages) == 3
    assert "off to lunch" in await team.search(member, query="lunch")
