"""The pure rules: lines of a diff, quotations, commands, and a model's words."""

import difflib
import re

import mistletoe
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.github.types import is_marked
from models.review.commands import Verb, is_dismissal, parse_command
from models.review.diff import FileDiff, parse_hunks
from models.review.escaping import inert, suggested
from models.review.findings import Claim, confirm
from models.text.path_patterns import matches_any
from tests.review.pulls import claim

texts = st.lists(st.sampled_from(["a", "b", "", "-- c", "@@ -1 +1 @@", "\\ d", "e\x0cf", "g\r"]), max_size=30)
words = st.lists(
    st.sampled_from(
        ["@team", "`", "```", "\n", "\r", " ", "<!-- repodesk:x -->", "&#64;a", "![](u)", "\\", "<img>"]
    )
).map("".join)


def diff(old, new, context=3):
    return FileDiff("f", "f", parse_hunks("\n".join(difflib.unified_diff(old, new, n=context, lineterm=""))))


@given(texts, texts, st.sampled_from([0, 3]))
def test_each_line_has_its_number_and_an_untouched_line_is_followed(old, new, context):
    file = diff(old, new, context)
    lines = [line for hunk in file.hunks for line in hunk.lines]
    assert all(old[line.old - 1] == line.text for line in lines if line.sign != "+")
    assert all(new[line.new - 1] == line.text for line in lines if line.sign != "-")
    removed = {line.old for line in lines if line.sign == "-"}
    assert all(new[file.follow(n) - 1] == text for n, text in enumerate(old, 1) if n not in removed)
    assert file.unseen(file.fingerprints()) == [] and bool(file.unseen()) == (old != new)


@pytest.mark.parametrize(
    "pushed", [["lock", "read"], ["read", "lock", "write"], ["lock", "read", "write", "write"]]
)
def test_lines_that_were_taken_back_reordered_or_repeated_are_new(pushed):
    assert diff([], pushed).unseen(diff([], ["lock", "read", "write"]).fingerprints())


def test_the_quotation_decides_the_lines_and_a_suggestion_needs_whole_ones():
    lines = ["x = 1", "\tx  = f(y)\r", "z", "x = f(y)"]

    def confirmed(quote, line):
        return confirm(Claim(**claim(quote, line=line, suggestion="fixed")), "f", lines)

    assert [confirmed("x = f(y)", near).place.start_line for near in (-5, 2, 99)] == [2, 2, 4]
    assert (confirmed("x = f(y)", 2).suggestion, confirmed("f(y)", 2).suggestion) == ("fixed", None)
    assert confirmed("x = g(y)", 2) is confirmed(" \n", 1) is confirmed("z\nx = 1", 3) is None


@given(words)
def test_a_models_words_mention_nobody_embed_nothing_and_forge_no_marker(text):
    page = mistletoe.markdown(f"{inert(text)}\n\n<hr>")
    assert not re.search(r"@\w|<img|<!--|language-", page) and page.endswith("<hr>\n")
    assert not is_marked(inert(text)) and not is_marked(suggested(text, "suggestion"))


def test_commands_are_read_as_people_type_them():
    assert parse_command("Thanks!\r\n@App: please FIX findings #1, 3 and 4 by 2pm", "app").numbers == {
        1,
        3,
        4,
    }
    assert parse_command("@app /explain.", "app") == (Verb.EXPLAIN, "")
    assert not any(
        parse_command(text, "app") for text in ("@app reviewers?", "@apple review", "@app", "> @app fix")
    )
    assert is_dismissal("Won't fix: legacy") and not is_dismissal("Intended behaviour is X, so this is a bug")


@pytest.mark.parametrize(
    "pattern", ["docs", "docs/", "/a/docs", "a/**", "**/docs/**", "*.md", "a/**/docs/*.md"]
)
def test_a_path_pattern_is_read_as_people_write_it(pattern):
    assert matches_any("a/docs/x.md", [pattern]) and not matches_any("b/mydocs/x.py", [pattern])


def test_a_pattern_for_a_name_does_not_reach_across_folders():
    assert matches_any("a/test_cart.py", ["test_*.py"]) and not matches_any(
        "test_data/cart.py", ["test_*.py"]
    )
