import re
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from hypothesis import given
from hypothesis import strategies as st

from infra.telegram.render import render, render_one
from models.telegram.parts import FilePart, RichMode, RichPart
from models.text.markdown import block, code, link, literal, quote
from tests.render.reading import accepted, links, messages, one, styled

SYNTAX = [
    *"*_`~[]()<>|\\&#!-+=:.;\"' \t\n",
    *("**", "__", "~~", "``", "```", "~~~", "\n\n", "\n> ", "\n- ", "\n1. ", "\n  ", "\n    ", "\n# "),
    *("\n```\n", "\n---\n", "\n|-|-|\n", " | ", "- [x] ", "](", "![", "]: ", "&amp;", "&#32;", "1", "a"),
    *("https://example.com/", "](https://example.com)", "http://localhost", "😀", "\u200d", "\u0301"),
    *("\xa0", "\u2028", "\x0b", "\x0c", "\x85", "\x01", "\x02"),
]
WORD = "\ue000"  # replaced by a numbered word, so that each can be looked for

syntax = st.sampled_from(SYNTAX)
any_character = st.characters(exclude_categories=()) | st.sampled_from("\0\r\ud800\udfff")
any_markdown = st.lists(syntax | any_character, max_size=60).map("".join)
worded = st.lists(syntax | st.just(WORD), min_size=10, max_size=60).map("".join)
sendable = st.characters(exclude_categories=["Cs"], exclude_characters="\0\r")
any_text = st.lists(syntax | sendable, max_size=30).map("".join)
modes = st.sampled_from(RichMode)
repeats = st.sampled_from([1, 1, 1, 7, 150])


def numbered(markdown):
    numbers = count()
    return re.sub(WORD, lambda _: f"w{next(numbers)}w", markdown)


def words(text):
    return set(re.findall(r"w\d+(?=w)", text))


@given(any_markdown, repeats, modes)
def test_telegram_accepts_whatever_is_rendered(markdown, times, mode):
    parts = render(markdown * times, mode)
    assert 1 <= len(parts) <= 4
    for part in (*parts, render_one(markdown * times)):
        assert part.model_validate_json(part.model_dump_json()) == part
        assert isinstance(part, FilePart) or accepted(part).strip()


@given(worded, repeats, modes)
def test_no_word_is_lost(markdown, times, mode):
    source = numbered(markdown * times)
    parts = render(source, mode, overflow_to_file=False)
    fallbacks = [text for part in parts for text in (part.fallback if isinstance(part, RichPart) else [part])]
    for sent in (parts, fallbacks):
        text = "".join(accepted(part) for part in sent)
        # A word may have become a fence's language or a link's address.
        details = "".join(part.model_dump_json(exclude={"text", "fallback"}) for part in sent)
        assert words(text + details) >= words(source)


@given(any_text, st.integers(100, 400))
def test_splitting_loses_only_space(text, times):
    long = f"x{text}" * times
    sent = "".join(part.text for part in messages(literal(long)))
    assert "".join(sent.split()) == "".join(long.split())


@given(any_text)
def test_literal_text_renders_as_itself(text):
    assert one(f"({literal(text)})").text == f"({text})"
    for shown in (f"x{text}", f"{text}x"):
        part = one(literal(shown))
        assert part.text == shown.strip()
        assert {entity.type for entity in part.entities} <= {"text_link"}


@given(any_text)
def test_literal_text_cannot_leave_its_place(text):
    shown = f"x{text}x"
    assert styled(one(f"- **{literal(shown)}** after"))[0] == ("bold", shown)
    assert styled(one(f"{quote(shown)}\n\nafter"))[0] == ("blockquote", shown)
    assert styled(one(link(shown, "https://example.com"))) == [("text_link", shown)]


@given(any_text)
def test_inline_code_renders_as_itself(text):
    part = one(f"({code(text)})")
    assert part.text == f"({text})"
    assert styled(part) == [("code", line) for line in text.split("\n") if line.strip()]


@given(any_text, any_text, any_text)
def test_a_code_block_renders_as_itself(before, after, language):
    text = f"{before}x{after}"
    part = one(f"start\n{block(text, language[:8])}\nend")
    assert styled(part) == [("pre", text.removesuffix("\n"))]
    assert part.text.endswith("\nend")


@given(any_text)
def test_a_link_keeps_its_address(path):
    address = "https://example.com/" + re.sub(r"[\s\x00-\x1f\x7f\\]", "", path)
    part = one(link("label", address))
    assert (part.text, links(part)) == ("label", [address])


def test_threads_get_the_same_parts_as_one_caller():
    answers = [f"# T{n}\n> - a{n}\n>   ```l{n}\n>   `b`\n>   ```\n\n*c* `d{n}`\n" * 20 for n in range(24)]
    expected = [render(answer) for answer in answers]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as threads:
            assert list(threads.map(render, answers)) == expected
    finally:
        sys.setswitchinterval(interval)
