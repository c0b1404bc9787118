import pytest

from infra.telegram.render import render, render_one
from infra.telegram.render.blocks import MAX_LINES, MAX_NESTING
from infra.telegram.render.inline import MAX_EMPHASIS_MARKERS
from infra.telegram.render.messages import MAX_PARSED
from models.telegram.parts import FilePart, TextPart
from tests.render.reading import accepted, links, messages, one, styled


def test_five_thousand_emoji_are_split_by_their_utf16_length():
    assert [part.text for part in render("😀" * 5000)] == ["😀" * 2048, "😀" * 2048, "😀" * 904]


@pytest.mark.parametrize(
    "character", ["👨‍👩‍👧‍👦", "🇳🇴", "👍🏽", "e\u0301\u0302", "1\ufe0f\u20e3", "\u1112\u1161\u11ab"]
)
@pytest.mark.parametrize("lead", ["", "a", "ab"])
def test_a_cut_never_falls_inside_a_character(character, lead):
    texts = [part.text for part in messages(lead + character * 2000)]
    assert len(texts) > 1
    assert "".join(texts) == lead + character * 2000
    assert [text.replace(character, "") for text in texts] == [lead] + [""] * (len(texts) - 1)


def test_a_cut_prefers_the_end_of_a_paragraph():
    first, second = "one " * 700 + "end", "two\n" * 700 + "end"
    assert [part.text for part in messages(f"{first}\n\n{second}")] == [first, second]


@pytest.mark.parametrize("shape", ["**{}**", "`{}`", "[{}](https://example.com)", "\n```\n{}\n```", "\n> {}"])
def test_an_entity_that_fits_in_a_message_moves_there_whole(shape):
    inner = "word " * 700 + "end"
    first, second = messages("lead " * 200 + shape.format(inner))
    assert not first.entities
    assert [text for _, text in styled(second)] == [inner]


def test_a_long_code_block_continues_as_code_with_its_indentation():
    source = "\n".join(f"    line({number})" for number in range(700))
    parts = messages(f"```python\n{source}\n```")
    assert len(parts) == 3
    assert "\n".join(part.text for part in parts) == source
    for part in parts:
        assert styled(part) == [("pre", part.text)]
        assert part.entities[0].language == "python"


def test_no_entity_is_dropped_past_the_hundredth():
    parts = messages(" ".join(f"`{number}`" for number in range(250)))
    assert [len(part.entities) for part in parts] == [100, 100, 50]


def test_long_addresses_are_spread_over_messages():
    addresses = [f"https://example.com/{number}/{'a' * 1000}" for number in range(20)]
    parts = messages(" ".join(f"[link]({address})" for address in addresses))
    assert [links(part) for part in parts] == [addresses[:8], addresses[8:16], addresses[16:]]


def test_four_messages_are_sent_and_a_fifth_makes_it_a_file():
    assert [type(part) for part in render("a" * 4096 * 4)] == [TextPart] * 4
    answer = "# Title\n\n" + "a sentence " * 2000
    opening, file = render(answer)
    assert accepted(opening).startswith("Title\n\na sentence")
    assert opening.text.endswith("The full answer is in the attached file.")
    assert file == FilePart(name="answer.md", content=answer)


def test_one_message_ends_in_an_ellipsis_only_when_cut():
    assert render_one("a" * 4096).text == "a" * 4096
    assert render_one("a" * 4097).text == "a" * 4095 + "…"


def test_one_message_shows_the_start_of_a_code_block_that_does_not_fit():
    part = render_one("lead " * 200 + "\n```\n" + "line\n" * 700 + "```")
    assert accepted(part).endswith("line…")
    assert [kind for kind, _ in styled(part)] == ["pre"]


@pytest.mark.parametrize(("width", "lines"), [(1023, MAX_PARSED // 1024), (1, MAX_LINES - 1)])
def test_text_past_the_size_bounds_is_sent_as_written(width, lines):
    parts = messages("**early**\n" + ("a" * width + "\n") * lines + "**late**")
    assert styled(parts[0]) == [("bold", "early")]
    assert parts[-1].text.endswith("a\n**late**")


def test_text_past_the_nesting_bound_is_sent_as_written():
    assert one("> " * 1000 + "deep").text == "> " * (999 - MAX_NESTING) + "deep"


def test_only_the_line_with_too_many_markers_keeps_them():
    crowded = "*a* " * MAX_EMPHASIS_MARKERS + "end"
    assert one(f"*calm*\n{crowded}").text == f"calm\n{crowded}"


@pytest.mark.parametrize("unit", ["[a](", "[", "![", "<", "\\a", "&#", "a|"])
def test_fifty_kilobytes_of_unclosed_markup_arrive_whole(unit):
    text = unit * (50_000 // len(unit))
    assert "".join(part.text for part in messages(text)) == text
