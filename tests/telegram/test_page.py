"""The demo's chat page in a real browser, with this test speaking as the bot."""

import aiohttp
import pytest
from playwright.async_api import expect

from demo.page import ChatPage, TourStep
from demo.telegram import TelegramStandIn
from tests.browser import open_chromium

VISITOR, GROUP = 1, -1001
MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
async def browser():
    async with open_chromium() as browser:
        yield browser


@pytest.fixture
async def service():
    async with TelegramStandIn() as service:
        service.feed.allowed = ["message", "callback_query", "stopped_message_generation"]
        yield service


@pytest.fixture
async def site(service):
    about = {
        "model_label": "Scripted model",
        "repository": "acme/shop",
        "suggestions": ["Where is checkout?"],
    }
    async with ChatPage(service, VISITOR, group_id=GROUP, **about) as site:
        yield site


@pytest.fixture
async def page(browser, site):
    page, errors = await browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: errors.append(line.text) if line.type == "error" else None)
    await page.goto(site.url)
    await expect(page.get_by_text("Scripted model")).to_be_visible()
    yield page
    await page.close()
    assert not errors


def bot(service, method, chat_id=VISITOR, **parameters):
    result = service.api.methods[method]({"chat_id": chat_id, **parameters})
    service.changed()
    return result


async def update(service, kind):
    found = await service.until(lambda: [u[kind] for u in service.feed.sent.values() if kind in u])
    service.feed.sent.clear()
    return found[-1]


async def test_a_visitor_asks_watches_the_draft_stops_it_and_approves_a_card(service, page):
    await page.get_by_role("button", name="Where is checkout?").click()
    assert (await update(service, "message"))["text"] == "Where is checkout?"

    bot(service, "sendMessageDraft", draft_id=7, can_stop=True)
    await expect(page.locator("#draft")).to_contain_text("Thinking…")
    bot(service, "sendMessageDraft", draft_id=7, can_stop=True, text="Checkout is")
    await expect(page.locator("#draft")).to_contain_text("Checkout is")
    await page.get_by_role("button", name="Stop").click()
    assert (await update(service, "stopped_message_generation"))["draft_id"] == 7
    await expect(page.locator("#draft")).to_be_empty()

    keyboard = {"inline_keyboard": [[{"text": "Approve", "callback_data": "yes"}]]}
    card = bot(service, "sendMessage", text="Open an issue?", reply_markup=keyboard)
    await page.get_by_role("button", name="Approve").click()
    tap = await update(service, "callback_query")
    bot(service, "answerCallbackQuery", callback_query_id=tap["id"], text="Approved")
    bot(service, "editMessageText", message_id=card["message_id"], text="Opened #1")
    await expect(page.get_by_role("status")).to_have_text("Approved")
    await expect(page.locator("article.bot .text")).to_have_text("Opened #1")
    await expect(page.get_by_role("button", name="Approve")).to_have_count(0)


async def test_entities_and_rich_blocks_are_shown_and_markup_stays_text(service, page):
    entities = [
        {"type": "bold", "offset": 3, "length": 8},
        {"type": "text_link", "offset": 7, "length": 4, "url": "https://example.com/a"},
    ]
    bot(service, "sendMessage", text=f"😀 see this {MARKUP}", entities=entities)
    cell = {"align": "right", "valign": "top", "text": {"type": "code", "text": MARKUP}}
    task = {"has_checkbox": True, "is_checked": True, "blocks": [{"type": "paragraph", "text": "done"}]}
    blocks = [
        {"type": "heading", "size": 1, "text": "Totals"},
        {"type": "table", "cells": [[cell] * 20]},
        {"type": "list", "items": [task]},
    ]
    bot(service, "sendRichMessage", rich_message={"blocks": blocks})

    await expect(page.locator(".text strong a[href='https://example.com/a']")).to_have_text("this")
    await expect(page.get_by_role("heading", name="Totals")).to_be_visible()
    await expect(page.locator("td code").first).to_have_text(MARKUP)
    await expect(page.get_by_role("checkbox")).to_be_checked()
    await expect(page.locator("#messages img")).to_have_count(0)
    await page.set_viewport_size({"width": 360, "height": 700})
    assert await page.locator("#scroller").evaluate("node => node.scrollWidth") <= 360
    await expect(page.get_by_text("Scripted model")).to_be_in_viewport()


async def test_a_file_and_a_reply_go_to_the_topic_that_is_open(service, page):
    await page.get_by_label("New topic").fill("Release")
    await page.keyboard.press("Enter")
    topic_id = (await update(service, "message"))["message_thread_id"]
    await expect(page.locator("#title")).to_have_text("Release")
    bot(service, "sendMessage", GROUP, message_thread_id=topic_id, text="Send the log")

    await page.get_by_role("button", name="Reply", exact=True).click()
    await page.locator("#file").set_input_files(
        {"name": "ci.log", "mimeType": "text/plain", "buffer": b"boom"}
    )
    await page.get_by_label("Message", exact=True).fill("here")
    await page.keyboard.press("Enter")
    sent = await update(service, "message")
    assert (sent["message_thread_id"], sent["caption"]) == (topic_id, "here")
    assert sent["reply_to_message"]["text"] == "Send the log"
    async with page.expect_download() as download:
        await page.get_by_role("link", name="ci.log").click()
    assert (await (await download.value).path()).read_bytes() == b"boom"

    await page.get_by_role("button", name="General").click()
    await expect(page.locator("article")).to_have_count(0)


async def test_a_send_that_fails_keeps_the_text_the_file_and_the_reply_target(service, site, browser):
    page = await browser.new_page()
    await page.goto(site.url)
    bot(service, "sendMessage", text="Send the log")
    await page.get_by_role("button", name="Reply", exact=True).click()
    await page.locator("#file").set_input_files(
        {"name": "ci.log", "mimeType": "text/plain", "buffer": b"boom"}
    )
    await page.route("**/say*", lambda route: route.abort(), times=1)
    await page.get_by_label("Message", exact=True).fill("here")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("status")).to_have_text("The demo is not running.")

    await page.get_by_role("button", name="Send", exact=True).click()

    sent = await update(service, "message")
    assert (sent["caption"], sent["document"]["file_name"]) == ("here", "ci.log")
    assert sent["reply_to_message"]["text"] == "Send the log"
    await page.close()


async def test_on_a_phone_the_box_grows_and_a_reload_keeps_the_topic_the_text_and_the_reply(service, page):
    await page.set_viewport_size({"width": 360, "height": 700})
    box, text = page.get_by_label("Message", exact=True), "One long line without a break. " * 5
    await page.get_by_role("button", name="Bugs").click()
    [topic_id] = service.group(GROUP).topics
    bot(service, "sendMessage", GROUP, message_thread_id=topic_id, text="Which one? See /help or /tmp/x")
    reply = page.get_by_role("button", name="Reply", exact=True)
    size = await reply.bounding_box()
    assert min(size["width"], size["height"]) >= 44
    await reply.click()
    await box.fill(text)
    assert await box.evaluate("box => box.clientHeight >= box.scrollHeight && box.clientHeight > 100")

    await page.reload()

    await expect(box).to_have_value(text)
    await expect(page.locator("#replying")).to_contain_text("Which one?")
    await page.locator(".bot_command").click()
    sent = await update(service, "message")
    assert (sent["text"], sent["message_thread_id"]) == ("/help", topic_id)
    await page.get_by_role("button", name="General").click()
    await expect(box).to_have_value("")


async def test_a_tour_leads_from_one_member_to_the_other(service, browser):
    tour = [TourStep("Ask", VISITOR, "Why?"), TourStep("Skipped", VISITOR, "-"), TourStep("Agree", 2, "Yes")]
    about = {"model_label": "", "repository": "", "suggestions": ["Why?", "And then?"], "tour": tour}
    async with ChatPage(
        service, VISITOR, group_id=GROUP, members={1: "lead", 2: "teammate"}, **about
    ) as site:
        page = await browser.new_page()
        await page.goto(site.url)
        await page.get_by_role("button", name="Why?").click()
        assert (await update(service, "message"))["from"]["first_name"] == "lead"
        bot(service, "sendMessage", text="Because.")
        await expect(page.locator("#step")).to_have_text("Skipped")
        await page.get_by_role("button", name="Skip").click()
        await page.get_by_role("button", name="Switch to teammate").click()
        await expect(page.locator("article")).to_have_count(0)
        await page.get_by_role("button", name="Yes").click()
        assert (await update(service, "message"))["chat"]["id"] == 2
        bot(service, "sendMessage", 2, text="Noted.")
        await expect(page.locator("#more button")).to_have_text(["And then?"])
        await page.get_by_label("You are").select_option("lead")
        await expect(page.locator("article .text")).to_have_text(["Why?", "Because."])
        await page.close()


@pytest.mark.parametrize("headers", [{"Origin": "https://example.com"}, {"Host": "example.com"}])
async def test_another_site_cannot_speak_for_the_visitor(service, site, headers):
    async with aiohttp.ClientSession() as http:
        response = await http.post(f"{site.url}/rooms/{VISITOR}:0/say", data={"text": "hi"}, headers=headers)
    assert (response.status, service.feed.sent) == (403, {})
