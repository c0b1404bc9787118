"""The client against the stand-in: what arrives, and which of the three failures each fault is."""

import asyncio
import json

import pytest

from demo.standin import Answer, HangUp, Hold
from demo.telegram import TelegramStandIn, too_many_requests
from infra.telegram import client
from infra.telegram.client import Telegram
from infra.telegram.updates import MalformedUpdate, parse_update
from models.failures import NotSent, Refused, Uncertain
from models.telegram.parts import Entity, FilePart, RichPart, TextPart
from models.telegram.types import (
    Address,
    AttachmentKind,
    Button,
    ChatMigrated,
    Edited,
    Migrated,
    Stop,
    TelegramCause,
)

HELLO = TextPart(text="hello")
PRIVATE = Address(chat_id=1)


@pytest.fixture
async def service():
    async with TelegramStandIn() as service:
        service.private(1)
        yield service


@pytest.fixture
async def bot(service):
    bot = Telegram(service.token, service.url)
    yield bot
    await bot.close()


async def received(bot):
    updates = await bot.updates(None, 0)
    await bot.updates(updates[-1].id + 1 if updates else None, 0)
    return [parse_update(update.body) for update in updates]


async def test_a_card_is_sent_tapped_and_edited(service, bot):
    member = service.private(1)
    link = Entity(type="text_link", offset=2, length=4, url="https://example.com/")
    keyboard = ((Button(label="Approve", data="yes"),),)
    await bot.send(PRIVATE, TextPart(text="😀here", entities=(link,)), keyboard=keyboard, reply_to=999)
    card = await member.next_message()
    assert (card.links, card.buttons, card.reply_to) == (["https://example.com/"], ["Approve"], None)

    toast = member.start_tap(card, "Approve")
    [tap] = await received(bot)
    await bot.answer_tap(tap.id, "Done")
    await bot.edit(1, tap.message_id, HELLO)
    await bot.edit(1, tap.message_id, HELLO)
    assert (tap.data, toast.toast, card.text, card.buttons, card.edits) == ("yes", "Done", "hello", [], 1)


async def test_deeply_nested_rich_text_goes_out_and_comes_back_in_a_reply(service, bot):
    text = "deep"
    for _ in range(12):
        text = {"type": "bold", "text": [text]}
    await bot.send(PRIVATE, RichPart(blocks=({"type": "paragraph", "text": text},), fallback=(HELLO,)))
    member = service.private(1)
    member.say("why?", reply_to=await member.next_message(), quote="ee")
    [reply] = await received(bot)
    assert (reply.replied_to.text, reply.replied_to.quote) == ("deep", "ee")
    assert reply.replied_to.author_id == bot.bot_id


async def test_files_travel_both_ways_up_to_the_download_limit(service, bot):
    member = service.private(1)
    await bot.send(PRIVATE, FilePart(name="answer.md", content="# Ünï"))
    assert (await member.next_message()).file.content.decode() == "# Ünï"
    member.attach("photo", b"pixels", caption="look")
    member.attach("audio", size=25 * 2**20)
    photo, audio = await received(bot)
    assert (photo.text, photo.attachment.kind) == ("look", AttachmentKind.PHOTO)
    assert await bot.download(photo.attachment.file_id) == b"pixels"
    with pytest.raises(Refused, match=TelegramCause.FILE_TOO_BIG):
        await bot.download(audio.attachment.file_id)


async def test_only_a_real_topic_is_a_topic_and_only_a_real_reply_is_a_reply(service, bot):
    forum = service.group(-100, forum=True, admins=[1])
    topic_id = await bot.create_topic(-100, "Release")
    forum.seat(1, topic_id).say("in a topic")
    first = forum.seat(1).say("in General")
    forum.anonymous_admin().say("a reply", reply_to=first)
    in_topic, in_general, reply = await received(bot)
    assert (in_topic.address.topic_id, in_topic.replied_to) == (topic_id, None)
    assert (in_general.address.topic_id, reply.address.topic_id) == (0, 0)
    assert (reply.sender, reply.replied_to.text) == (None, "in General")
    assert [await bot.is_chat_admin(-100, user) for user in (1, 2)] == [True, False]


async def test_stops_edits_and_migrations_are_told_apart_from_new_messages(service, bot):
    await received(bot)
    member = service.private(1, topic_id=5)
    await bot.draft(Address(chat_id=1, topic_id=5), 77)
    member.stop()
    member.edit(member.say("old"), "new")
    service.group(-5).migrate(-1005)
    service.push({"poll": {"id": "1"}})
    stop, _, edited, *rest = await received(bot)
    assert stop == Stop(address=Address(chat_id=1, topic_id=5), draft_id=77)
    assert isinstance(edited, Edited) and edited.message.text == "new"
    assert rest == [Migrated(old_chat_id=-5, new_chat_id=-1005)] * 2 + [None]
    with pytest.raises(ChatMigrated) as moved:
        await bot.send(Address(chat_id=-5), HELLO)
    assert moved.value.new_chat_id == -1005


@pytest.mark.parametrize("body", ["", "[]", '{"message": {"text": "hi"}}', '{"message": 1}', "[" * 100_000])
def test_a_malformed_update_is_named_as_such(body):
    with pytest.raises(MalformedUpdate):
        parse_update(body)


def test_text_that_postgresql_cannot_store_is_made_storable():
    message = {"message_id": 1, "chat": {"id": 1}, "text": "a\0b\ud800"}
    assert parse_update(json.dumps({"message": message})).text == "ab?"


@pytest.mark.parametrize(
    ("fault", "failure", "cause"),
    [
        (HangUp(after=True), Uncertain, TelegramCause.NO_REPLY),
        (Answer(502, "Bad Gateway"), Uncertain, TelegramCause.NO_REPLY),
        (Answer(500, {"ok": False}), Uncertain, TelegramCause.NO_REPLY),
        (Answer(200, {"ok": True, "result": True}), Uncertain, TelegramCause.NO_REPLY),
        (too_many_requests(3), NotSent, TelegramCause.FLOOD),
    ],
)
async def test_a_failed_send_is_classified_and_never_repeated(service, bot, fault, failure, cause):
    service.inject("sendMessage", fault)
    with pytest.raises(failure, match=cause) as raised:
        await bot.send(PRIVATE, HELLO)
    assert len(service.calls) == 1
    assert raised.value.__cause__ is None


async def test_refusals_name_their_cause(service, bot):
    service.private(2).block_bot()
    for address, part, cause in [
        (Address(chat_id=2), HELLO, TelegramCause.BLOCKED),
        (Address(chat_id=3), HELLO, TelegramCause.CHAT_GONE),
        (Address(chat_id=1, topic_id=1), HELLO, TelegramCause.TOPIC_GONE),
        (PRIVATE, TextPart(text="😀" * 2049), TelegramCause.BAD_REQUEST),
    ]:
        with pytest.raises(Refused, match=cause):
            await bot.send(address, part)


async def test_a_wrong_token_is_refused_and_a_server_that_is_down_was_never_reached():
    async with TelegramStandIn() as service:
        impostor = Telegram("1:wrong", service.url)
        with pytest.raises(Refused, match=TelegramCause.BAD_TOKEN):
            await impostor.me()
        await impostor.close()
    with pytest.raises(NotSent, match=TelegramCause.UNREACHABLE):
        await impostor.me()
    await impostor.close()


async def test_the_two_kinds_of_conflict_are_told_apart(service, bot):
    first = asyncio.create_task(bot.updates(None, 30))
    await service.until(lambda: service.calls)
    await bot.updates(None, 0)
    with pytest.raises(Refused, match=TelegramCause.OTHER_POLLER):
        await first
    await bot.set_webhook("https://example.com/hook", "secret")
    assert (await bot.webhook()).url == "https://example.com/hook"
    with pytest.raises(Refused, match=TelegramCause.WEBHOOK_SET):
        await bot.updates(None, 0)


async def test_a_poll_that_hangs_is_given_up(service, bot, monkeypatch):
    monkeypatch.setattr(client, "POLL_GRACE_SECONDS", 0.1)
    service.inject("getUpdates", Hold())
    with pytest.raises(Uncertain):
        await bot.updates(None, 0)


async def test_a_deleted_topic_is_told_from_an_open_or_closed_one_and_neither_is_changed(service, bot):
    topics = service.group(-1001, forum=True).chat.topics
    kept, closed, deleted = [Address(chat_id=-1001, topic_id=await bot.create_topic(-1001, n)) for n in "abc"]
    topics[closed.topic_id].closed = True
    await bot.delete_topic(deleted)
    await bot.typing(deleted)  # which Telegram accepts

    assert [await bot.topic_is_deleted(each) for each in (kept, closed, deleted)] == [False, False, True]
    assert [topics[each.topic_id].closed for each in (kept, closed)] == [False, True]
    service.inject("reopenForumTopic", HangUp())
    assert not await bot.topic_is_deleted(deleted)


@pytest.mark.parametrize("forum", [True, False])
async def test_typing_shows_in_a_group_and_in_a_forums_general_topic(service, bot, forum):
    chat = service.group(-1001, forum=forum).chat
    await bot.typing(Address(chat_id=-1001))
    await bot.typing(Address(chat_id=-1001))
    assert chat.is_typing(0)
    assert len(service.calls_to("getChat")) == 1
