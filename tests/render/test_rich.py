from infra.telegram.render import render
from models.telegram.parts import FilePart, RichMode, RichPart, TextPart
from tests.render.reading import accepted

TABLE = "| a | b |\n|:-:|--:|\n| *1* |"


def kinds(markdown, mode=RichMode.ON):
    return [type(part) for part in render(markdown, mode)]


def paragraph(text):
    return {"type": "paragraph", "text": text}


def test_auto_is_rich_only_for_tables():
    assert kinds("# Title\n- item", RichMode.AUTO) == [TextPart]
    assert kinds(f"Intro\n\n{TABLE}\n\nEnd", RichMode.AUTO) == [RichPart]
    assert kinds("> a | b\n> -|-", RichMode.AUTO) == [RichPart]
    assert kinds(TABLE, RichMode.OFF) == [TextPart]


def test_each_block_has_its_native_form_and_the_same_text_to_fall_back_on():
    markdown = "## T\n**[a](https://example.com)** <b>\n\n3. x\n   - [x] y\n\n> q\n\n---\n```go\nz\n```"
    (part,) = render(markdown, RichMode.ON)
    link = {"type": "url", "text": "a", "url": "https://example.com"}
    task = {"type": "list", "items": [{"blocks": [paragraph("y")], "has_checkbox": True, "is_checked": True}]}
    assert part.blocks == (
        {"type": "heading", "size": 2, "text": "T"},
        paragraph([{"type": "bold", "text": link}, " <b>"]),
        {"type": "list", "items": [{"blocks": [paragraph("x"), task], "type": "1", "value": 3}]},
        {"type": "blockquote", "blocks": [paragraph("q")]},
        {"type": "divider"},
        {"type": "pre", "text": "z", "language": "go"},
    )
    assert part.fallback == render(markdown, RichMode.OFF)


def test_every_cell_is_aligned_and_short_rows_are_filled():
    (part,) = render(TABLE, RichMode.AUTO)
    center, right = {"align": "center", "valign": "top"}, {"align": "right", "valign": "top"}
    assert part.blocks[0]["cells"] == [
        [center | {"text": "a", "is_header": True}, right | {"text": "b", "is_header": True}],
        [center | {"text": {"type": "italic", "text": "1"}}, right],
    ]


def test_a_long_table_continues_under_its_header():
    rows = [f"{number} | x" for number in range(600)]
    parts = render("\n".join(["n | v", "-|-", *rows]), RichMode.AUTO)
    assert [accepted(part).split("\n") for part in parts] == [["n | v", *rows[:498]], ["n | v", *rows[498:]]]


def test_a_long_list_keeps_counting():
    first, second = render("1. item\n" * 300, RichMode.ON)
    assert accepted(first).count("item") + accepted(second).count("item") == 300
    assert second.blocks[0]["items"][-1]["value"] == 300


def test_rich_messages_are_measured_in_utf16_units():
    parts = render(("😀" * 1024 + "\n\n") * 17, RichMode.ON)
    assert [accepted(part).count("😀") for part in parts] == [16 * 1024, 1024]


def test_a_table_past_twenty_columns_goes_as_text_in_its_place():
    def answer(columns):
        return f"before\n\n{'|a' * columns}|\n{'|-' * columns}|\n\nafter"

    assert kinds(answer(20)) == [RichPart]
    assert kinds(answer(21)) == [RichPart, TextPart, RichPart]
    assert kinds(answer(21), RichMode.AUTO) == [TextPart]


def test_a_list_too_deep_for_a_rich_message_goes_as_text():
    assert kinds("- " * 5 + "***deep***") == [RichPart]
    assert kinds("- " * 8 + "***deep***") == [TextPart]


def test_more_than_four_rich_messages_become_a_file():
    assert kinds("line\n\n" * 2000) == [RichPart] * 4
    assert kinds("line\n\n" * 2001) == [TextPart, FilePart]
