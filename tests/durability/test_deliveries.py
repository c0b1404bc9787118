"""No message is lost in silence or holds up its chat for ever, and no card goes back in time."""

from demo.model import Use
from demo.standin import HangUp
from demo.telegram.server import refusal, too_many_requests
from tests.durability.triggers import effects_of, failing
from tests.install import REPO, eventually


def to(seat, words=""):
    return lambda sent: sent["chat_id"] == seat.chat_id and words in sent["text"]


async def propose(install, seat, fault):
    """What is sent, besides the answer, for a proposal whose card meets this fault."""
    fault.when = to(seat, "Open this issue?")
    install.telegram.inject("sendMessage", fault)
    install.model.on(f"card {seat.user_id}", Use("propose_issue", repo=REPO, title="A card"), "Proposed.")
    seat.say(f"card {seat.user_id}")
    await install.telegram.until(lambda: any(message.text == "Proposed." for message in seat.bot_messages))
    await install.idle()
    return [message for message in seat.bot_messages if message.text != "Proposed."]


async def test_a_message_that_cannot_be_sent_is_admitted_and_blocks_no_other(repodesk):
    member = repodesk.member()
    repodesk.model.on("doomed answer", "Never seen.")

    async with failing(repodesk, "INSERT ON effects", effects_of(member, "telegram_send")):
        member.say("doomed answer")
        assert "fault on my side" in (await member.next_message()).text

    member.say("/status")
    assert "could not be sent" in (await member.next_message()).text


async def test_a_card_that_telegram_refuses_is_not_passed_over_in_silence(repodesk):
    (notice,) = await propose(repodesk, repodesk.member(), refusal("Bad Request: ENTITIES_TOO_LONG"))

    assert "Telegram refused" in notice.text


async def test_a_card_that_was_sent_again_shows_its_decision(repodesk):
    member = repodesk.member()
    (doubt,) = await propose(repodesk, member, HangUp())

    await member.tap(doubt, "Send again")
    card = await repodesk.telegram.until(
        lambda: next((m for m in member.bot_messages if "Reject" in m.buttons), None)
    )
    await member.tap(card, "Reject")

    await repodesk.idle()
    assert card.text.endswith("Rejected. Nothing was done.")
    assert not card.buttons


async def test_a_card_that_has_been_decided_is_not_sent_again_as_undecided(repodesk):
    member = repodesk.member()
    card, doubt = await propose(repodesk, member, HangUp(after=True))
    await member.tap(card, "Reject")

    assert await member.tap(doubt, "Send again") == "A newer version has replaced that message."


async def test_an_edit_that_a_crash_left_open_is_made_again_without_a_word(repodesk):
    member = repodesk.member()
    card = await repodesk.proposal(member, "Edited late")
    flood = repodesk.telegram.inject("editMessageText", too_many_requests(1, when=to(member), times=1000))
    await member.tap(card, "Reject")

    own = effects_of(member, "telegram_send", "effects")
    leave_open = (
        f"UPDATE effects SET state = 'reserved', lease_until = now() WHERE state = 'released' AND {own}"
    )
    await eventually(lambda: repodesk.sql(f"{leave_open} RETURNING id"))
    flood.times = 0

    await repodesk.idle()
    assert card.text.endswith("Rejected. Nothing was done.")
    assert not any(message.buttons for message in member.bot_messages)


async def test_a_message_that_waited_out_a_long_outage_is_not_dropped_for_a_429(repodesk):
    member = repodesk.member()
    flood = repodesk.telegram.inject("sendMessage", too_many_requests(1, when=to(member), times=1000))
    member.say("/help")
    await flood.reached.wait()

    await repodesk.sql(
        "UPDATE deliveries SET created_at = created_at - interval '2 days' WHERE chat_id = $1", member.chat_id
    )
    flood.times = 2

    assert "/ask" in (await member.next_message()).text
