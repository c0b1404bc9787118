"""`search_code` with a regular expression, and files that are not UTF-8."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from infra.source import regex_search
from infra.source.history import compare
from infra.source.navigation import definition
from infra.source.regex_search import Pattern
from models.failures import Problem


async def test_a_pattern_is_used_when_asked_for_or_when_no_line_has_the_text(snapshot_of):
    files = {"a.py": "def get_User():\r\n    pass\r\n", "b.py": "x = 'a|b'\n", "slow": "a" * 50_000 + "!"}
    snapshot = await snapshot_of(files)
    assert (await snapshot.search(r"^def \w+_user\(\):$", regex=True)).text == "a.py:1: def get_User():"
    assert "taken as a regular expression" in (await snapshot.search("get_user|set_user")).text
    assert (await snapshot.search("a|b")).text == "b.py:1: x = 'a|b'"
    assert (await snapshot.search("get.*user", "b.py", regex=False)).text.startswith("No match")
    assert (await snapshot.search("^(a+)+$", regex=True)).text.startswith("No match")
    with pytest.raises(Problem, match=r"not valid: .*no lookaround"):
        await snapshot.search("(?<=a)b", regex=True)


def test_a_search_ends_at_its_deadline(monkeypatch):
    monkeypatch.setattr(regex_search, "SECONDS", -1)
    with pytest.raises(Problem, match="takes over"):
        Pattern("a").occurs_in(b"a")


@given(
    st.lists(st.text("abé ", max_size=5), min_size=1), st.sampled_from(["a", "^a", "b$", "^$", r"a\sb", "é+"])
)
def test_it_finds_the_lines_that_python_finds(lines, expression):
    found = Pattern(expression).lines_in("".join(f"{line}\n" for line in lines).encode())
    assert [number for number, _ in found] == [
        n for n, line in enumerate(lines, 1) if re.search(expression, line)
    ]


async def test_windows_encodings_are_read_searched_indexed_and_compared(snapshot_of):
    prices = "Товар;Цена;Город\r\nЧай;100;Москва\r\nКофе;250;Казань\r\n"
    source = "class Cart {\r\n  int Total() => 1;\r\n}\r\n"
    snapshot = await snapshot_of({"prices.csv": prices.encode("cp1251"), "Cart.cs": source.encode("utf-16")})
    assert (await snapshot.read("Cart.cs", 2, 2)).text.endswith("2|   int Total() => 1;")
    assert "read as Windows-1251" in (await snapshot.read("prices.csv")).text
    assert "read as" not in (await snapshot.read("Cart.cs")).text
    assert (await snapshot.search("казань")).text == "prices.csv:3: Кофе;250;Казань"
    assert "[method Cart.Total" in (await definition(snapshot, "Total", patience=60)).text
    assert "2|+Чай;100;Москва" in (await compare(snapshot, None)).text
