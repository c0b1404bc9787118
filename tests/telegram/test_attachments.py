"""What people send besides a short text: pastes, albums, photos, files and voice."""

import base64
import io

import pytest
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from demo.model import Quirks
from demo.standin import Answer, HangUp
from infra.documents import read_document
from infra.documents.formats import UNKNOWN
from models.failures import Problem


def pdf(*pages, password=None):
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    fonts = {NameObject("/F"): DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})}
    for text in pages:
        page, content = writer.add_blank_page(200, 200), ContentStream(None, None)
        content.set_data(f"BT /F 12 Tf ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject(fonts)})
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(file := io.BytesIO())
    return file.getvalue()


def pictures(call):
    return [base64.b64decode(url.partition(",")[2]) for url in call.images]


async def test_a_paste_that_telegram_cut_up_is_one_request_also_in_a_group(repodesk, in_topic):
    log = "paste: why? " + "".join(f"\n  line {number} of the log" for number in range(450))
    repodesk.model.on("paste: why?", "One answer.")
    assert len(in_topic.paste(f"/ask {log}")) == 3
    await in_topic.next_message()
    await repodesk.idle()
    [call] = repodesk.model.calls_about("of the log")
    assert log in call.question and len(in_topic.bot_messages) == 1


async def test_short_messages_are_requests_of_their_own_and_an_endless_paste_is_cut_off(repodesk):
    member = repodesk.member()
    repodesk.model.on("burst:", "Answered.")
    member.say("burst: one"), member.say("burst: two")
    await member.next_message(), await member.next_message()
    member.paste("burst: " + "x" * 4096 * 27)
    assert "more than 25 messages" in (await member.next_message()).text
    await repodesk.idle()
    assert len(member.bot_messages) == 4


async def test_a_log_that_begins_with_a_path_and_a_forwarded_command_are_not_commands(repodesk):
    member = repodesk.member()
    repodesk.model.on("not a command", "Read as text.")
    member.say("/tmp is full\nnot a command")
    assert (await member.next_message()).text == "Read as text."
    sent = {
        "message_id": 900,
        "chat": member.chat.json(),
        "from": member.user,
        "text": "/cancel not a command",
    }
    repodesk.telegram.push({"message": sent | {"forward_origin": {"type": "hidden_user"}}})
    assert (await member.next_message()).text == "Read as text."
    assert "A forwarded message" in repodesk.model.calls_about("not a command")[-1].question


async def test_an_album_over_two_polls_is_one_request_with_all_its_photos(repodesk):
    member = repodesk.member()
    repodesk.model.on("album: compare", "Four photos.")
    member.attach("photo", b"1", album="a", caption="album: compare")
    await repodesk.telegram.confirmed(member.attach("photo", b"2", album="a").update_id)
    member.attach("photo", b"3", album="a"), member.attach("photo", b"4", album="a")
    await repodesk.idle()
    [call] = repodesk.model.calls_about("album: compare")
    assert pictures(call) == [b"1", b"2", b"3", b"4"] and len(member.bot_messages) == 1
    assert not await repodesk.sql("SELECT FROM pieces WHERE image IS NOT NULL")


async def test_files_in_a_group_count_though_only_the_last_has_the_caption(repodesk, in_topic):
    repodesk.model.on("album: files", "Read them.")
    in_topic.attach("document", "\ufeff+ ünï line\r\n".encode(), name="fix.diff", album="b")
    in_topic.attach("document", b"\0\1", name="core.bin", album="b")
    in_topic.attach("document", pdf("Release plan"), name="plan.pdf", album="b", caption="/ask album: files")
    assert (await in_topic.next_message()).text == f"I cannot read core.bin: {UNKNOWN}."
    assert (await in_topic.next_message()).text == "Read them."
    [call] = repodesk.model.calls_about("album: files")
    assert "\n+ ünï line\n" in call.question and "Release plan" in call.question


async def test_a_long_log_keeps_its_start_and_end_and_its_sender_is_told(repodesk):
    member = repodesk.member()
    repodesk.model.on("file: long", "It ran out of disk.")
    member.attach("document", b"START\n" + b"noise\n" * 10**6 + b"END", name="ci.log", caption="file: long")
    assert "ci.log is long" in (await member.next_message()).text
    await member.next_message()
    [call] = repodesk.model.calls_about("file: long")
    assert "START" in call.question and "END" in call.question and len(call.question) < 42_000


async def test_a_reply_to_a_photo_shows_it_and_a_model_that_cannot_see_says_so(repodesk, in_topic):
    repodesk.model.on("photo: replied", "A cat.")
    in_topic.say("/ask photo: replied", reply_to=in_topic.attach("photo", b"cat"))
    await in_topic.next_message()
    assert pictures(repodesk.model.calls_about("photo: replied")[0]) == [b"cat"]
    member, repodesk.model.quirks = repodesk.member(), Quirks(blind=True)
    try:
        member.attach("photo", b"dog")
        assert "cannot see" in (await member.next_message()).text
    finally:
        repodesk.model.quirks = Quirks()


async def test_voice_is_transcribed_once_shown_and_answered_even_after_a_retry(repodesk):
    member, model = repodesk.member(), repodesk.model
    model.hears(b"spoken", "voice: where is *tax*?")
    model.on("voice: where", "In the cart.")
    model.inject("chat", Answer(500, when=lambda body: "voice: where" in str(body)))
    member.attach("voice", b"spoken", media_type="audio/ogg")
    assert (await member.next_message()).text == "I heard:\n\nvoice: where is *tax*?"
    await member.tap(await member.next_message(), "Retry")
    assert (await member.next_message()).text == "In the cart."
    assert [each.filename for each in model.recordings if each.audio == b"spoken"] == ["audio.ogg"]
    kinds = (
        "SELECT FROM effects JOIN runs ON runs.id = subject_id WHERE kind = 'transcription' AND chat_id = $1"
    )
    assert len(await repodesk.sql(kinds, member.chat_id)) == 1


async def test_a_failed_download_or_transcription_offers_retry(repodesk):
    member = repodesk.member()
    repodesk.model.hears(b"flaky", "voice: flaky")
    repodesk.model.on("voice: flaky", "At last.")
    repodesk.telegram.inject("download", Answer(502))
    repodesk.model.inject("transcription", HangUp(after=True))
    member.attach("audio", b"flaky", name="Memo.MP3")
    for failure in ("could not download", "could not transcribe"):
        notice = await member.next_message()
        assert failure in notice.text
        await member.tap(notice, "Retry")
    await member.next_message()
    assert (await member.next_message()).text == "At last."


async def test_what_cannot_be_read_gets_one_line_and_no_model_call(repodesk):
    member = repodesk.member()
    for kind, sent, reason in [
        ("audio", {"size": 25 * 2**20}, "over 20 MB"),
        ("sticker", {}, "cannot read stickers"),
        ("video", {"caption": "unreadable: video"}, "cannot read videos"),
        ("document", {"content": b"PK\0", "name": "a_b*.zip", "caption": "unreadable: zip"}, "a_b*.zip"),
    ]:
        member.attach(kind, **sent)
        reply = await member.next_message()
        assert reason in reply.text and "\n" not in reply.text
    assert not repodesk.model.calls_about("unreadable:")


async def test_a_pdf_is_read_up_to_its_page_limit():
    document = await read_document(pdf(*(f"page {number}." for number in range(1, 102))), 40_000)
    assert document.cut and document.text.endswith("page 100.")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"%PDF-1.7 torn", "damaged"),
        (pdf("x", password="secret"), "password"),
        (pdf(""), "no text"),
        (b"", "no text"),
    ],
    ids=["torn", "locked", "scanned", "empty"],
)
async def test_a_file_without_readable_text_says_why(content, reason):
    with pytest.raises(Problem, match=reason):
        await read_document(content, 1000)
