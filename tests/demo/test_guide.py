"""The examples of docs/using/guide.md, sent through the demo as it is shipped.

An example is a line of a fenced block that names no language, or a command in a table.
"""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from playwright.async_api import expect

from tests.demo.visitor import Visitor

GUIDE = Path(__file__).parents[2] / "docs" / "using" / "guide.md"
FAILED = re.compile(
    r"did not understand|could not|cannot tell when|found nothing|What should it say|The tool reported"
    r"|not in the form|a fault|I do not know /|^Cannot |was not (done|made|posted|opened)"
)
# For examples that start so: the card that must appear, if any, and then the outcome.
EXPECTED = {
    r"Where is sign_in": (None, r"shop/login\.py:\d"),
    r".*where is TAX_RATE used": (None, r"shop/cart\.py:\d+, in total"),
    r"Open an issue": ("Open this issue", "Opened acme/shop#"),
    r"Comment on": ("Post this comment", "Commented on"),
    r"Every |Remind me|Tell (me|us) when": (
        "Set up this automation",
        "Approved and done",
    ),
    r"Why .*#5": (None, "compares with >"),
    r"/inbox$": (None, "Waiting for you"),
    r"Close #3": ("Make this change", "^✓ Close #3"),
    r"Merge ": ("Merge this pull request", "^✓ Merge"),
    r"/task Round": ("Start this task", "Opened pull request"),
    r"/task #5": ("Start this task", "Ship an order of exactly 50"),
    r"/review .*4$": ("Review this pull request", "A discount makes the amount negative"),
    r"/recap": (None, "Count quantities"),
}


def examples():
    found, is_in_table = [], False
    for token in MarkdownIt().enable("table").parse(GUIDE.read_text(encoding="utf-8")):
        is_in_table = token.type == "table_open" or (is_in_table and token.type != "table_close")
        if token.type == "fence" and not token.info:
            found += filter(None, token.content.splitlines())
        elif is_in_table:
            spans = [child.content for child in token.children or () if child.type == "code_inline"]
            found += [span for span in spans if span.startswith("/")]
    return list(dict.fromkeys(found))


@pytest.mark.slow
@pytest.mark.timeout(900)
async def test_every_example_in_the_guide_works_in_the_demo(install, phone):
    assert len(examples()) > 10
    visitor = await Visitor.arrive(install, phone)

    for example in examples():
        await visitor.open_chat("General" if "@YourBot" in example else "RepoDesk")
        await visitor.say(example.replace("@YourBot", "@RepoDeskBot"))
        card, outcome = next((e for start, e in EXPECTED.items() if re.match(start, example)), (None, r"\S"))
        if card:
            await visitor.approve(card)
        await visitor.hears(outcome)
        await expect(phone.locator("#draft")).to_be_empty()
        assert not FAILED.search(said := "\n".join(await visitor.news.all_inner_texts())), (example, said)

    await visitor.open_chat("RepoDesk")
    log = b"Open an issue about sign_in\nTypeError: total() takes 1 argument\n"
    await phone.locator("#file").set_input_files({"name": "ci.log", "mimeType": "text/plain", "buffer": log})
    await visitor.say("Why does total fail?")
    await visitor.hears(r"TypeError: total.*shop/cart\.py:\d")

    await visitor.open_chat("RepoDesk")
    await (await visitor.hears("Opened pull request")).get_by_role("button", name="Reply").tap()
    await visitor.say("Add a test for it too")
    await visitor.hears("Test that totals are rounded")
    await expect(visitor.bot.filter(has_text=FAILED)).to_have_count(0)
    await visitor.leave()
