import os
import re

import pytest

from models.failures import Problem
from models.source import Span

SHOP = {
    "README.md": "# Shop\nRefunds take a week.\n",
    "shop/orders.py": "import tax\n\ndef refund(order):\n    return order.total\n",
    "shop/pay/card.py": "LIMIT = 5\r\nRETRY = 'Überweisung'\r\n",
    "tests/test_orders.py": "def test_refund(): ...\n",
}


async def test_a_folder_is_listed_however_its_path_is_typed(snapshot_of):
    snapshot = await snapshot_of(SHOP)
    for root in ("", ".", "/", "./"):
        assert (await snapshot.list_files(root)).text == "shop/\ntests/\nREADME.md"
    for path in ("shop", "./shop/", "/shop", " `shop//` ", "tests/../shop", ".\\shop"):
        assert (await snapshot.list_files(path)).text == "shop/pay/\nshop/orders.py"
    assert (await snapshot.list_files("**/c*.py")).text == "shop/pay/card.py"


async def test_reading_shows_numbered_lines_and_names_exactly_those(snapshot_of):
    snapshot = await snapshot_of(SHOP | {"odd.txt": "a\x0cb\u2028c\rd\ne"})
    reading = await snapshot.read("./shop/orders.py", 3, 99)
    assert reading.text == "shop/orders.py, lines 3-4 of 4\n3| def refund(order):\n4|     return order.total"
    assert reading.spans == (Span(path="shop/orders.py", start=3, end=4),)
    assert (await snapshot.read("shop/pay/card.py", 0, 1)).text.endswith("\n1| LIMIT = 5")
    assert (await snapshot.read("odd.txt", 2, -1)).text == "odd.txt, lines 2-2 of 2\n2| e"


async def test_a_long_file_is_read_to_its_end_by_following_the_cuts(snapshot_of):
    snapshot = await snapshot_of({"long": "".join(f"{'x' * (n % 150)}\n" for n in range(1000))})
    seen, start = [], 1
    while start:
        reading = await snapshot.read("long", start, None)
        (span,) = reading.spans
        shown = [int(number) for number in re.findall(r"(?m)^(\d+)\|", reading.text)]
        assert shown == list(range(span.start, span.end + 1)) and len(reading.text) < 25_000
        seen += shown
        start = (cut := re.search(r"from start_line (\d+)", reading.text)) and int(cut[1])
    assert seen == list(range(1, 1001))


async def test_mistakes_are_explained(snapshot_of):
    snapshot = await snapshot_of(SHOP)
    for arguments, explanation in [
        (("shop/order.py",), "Did you mean shop/orders.py"),
        (("Card.py",), "Did you mean shop/pay/card.py"),
        (("shop",), "is a folder"),
        (("../origin/README.md",), "outside the repository"),
        (("/shop/../../x",), "outside the repository"),
        (("README.md", 9), "has only 2 lines"),
        (("README.md", 2, 1), "before start_line"),
        (("a\0\ud800",), "There is no"),
    ]:
        with pytest.raises(Problem, match=explanation):
            await snapshot.read(*arguments)


async def test_what_is_not_text_is_named_for_what_it_is(origin, snapshot_of, tmp_path):
    (tmp_path / "secret").write_text("outside")
    (origin.folder / "out").symlink_to(tmp_path)
    (origin.folder / "intro").symlink_to("README.md")
    origin.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    files = {
        "logo.png": b"\x89PNG\0refund",
        "dump.sql": "refund\n" * 700_000,
        "empty": "",
        "model.bin": "version https://git-lfs.github.com/spec/v1\n",
    }
    snapshot = await snapshot_of(SHOP | files)
    for path, what in {
        "logo.png": "binary file",
        "dump.sql": "too large",
        "empty": "empty file",
        "model.bin": "Git LFS",
        "lib": "submodule",
        "intro": "symbolic link to README.md",
        "out": "not in the repository",
    }.items():
        reading = await snapshot.read(path)
        assert what in reading.text and not reading.spans
    for path, what in {"out/secret": "symbolic link", "lib/a.c": "submodule"}.items():
        with pytest.raises(Problem, match=what):
            await snapshot.read(path)
    assert "lib  (submodule)" in (await snapshot.list_files()).text
    assert not {"logo.png", "dump.sql"} & {span.path for span in (await snapshot.search("refund")).spans}
    assert "Not searched, being huge or submodules: dump.sql, lib." in (await snapshot.search("outside")).text


async def test_every_listed_name_can_be_typed_back(snapshot_of):
    names = [
        "a b.txt",
        "new\nline",
        "--help",
        "[id].tsx",
        "说明.md",
        os.fsdecode(b"caf\xe9"),
        "a\\b",
        " pad ",
    ]
    snapshot = await snapshot_of({name: f"file {number}" for number, name in enumerate(names)})
    listed = (await snapshot.list_files()).text.split("\n")
    assert sorted([(await snapshot.read(name)).text[-1] for name in listed]) == list("01234567")


async def test_search_is_literal_in_any_case_and_puts_the_definition_first(snapshot_of):
    snapshot = await snapshot_of(SHOP)
    reading = await snapshot.search("REFUND")
    assert reading.text.split("\n") == [
        "shop/orders.py:3: def refund(order):",
        "README.md:2: Refunds take a week.",
        "tests/test_orders.py:1: def test_refund(): ...",
    ]
    assert [f"{span.path}:{span.start}" for span in reading.spans] == re.findall(r"\S+:\d", reading.text)
    assert (await snapshot.search("überWEISUNG")).text == "shop/pay/card.py:2: RETRY = 'Überweisung'"
    assert (await snapshot.search("refund(o")).text == "shop/orders.py:3: def refund(order):"
    assert (await snapshot.search("refund", "/tests/")).text.startswith("tests/")
    assert (await snapshot.search("refund", "*.md")).text == "README.md:2: Refunds take a week."


async def test_search_forgives_a_question_and_helps_when_nothing_matches(snapshot_of):
    snapshot = await snapshot_of(SHOP)
    reading = await snapshot.search("how is the order refund calculated?")
    assert reading.text.startswith("shop/orders.py:3: def refund(order):") and "exact text" in reading.text
    nothing = await snapshot.search("card")
    assert "No match" in nothing.text and "shop/pay/card.py" in nothing.text and not nothing.spans
    with pytest.raises(Problem, match="1 to 500"):
        await snapshot.search("  ")


async def test_long_output_says_that_it_was_cut(snapshot_of):
    files = {f"many/f{number}": "needle\n" for number in range(510)}
    snapshot = await snapshot_of(files | {"min": "x" * 9000 + "haystack" + "y" * 9000})
    reading = await snapshot.search("needle")
    assert len(reading.spans) == 50 and "matches in 510 files" in reading.text
    assert "Cut: 500 of 510" in (await snapshot.list_files("many")).text
    assert re.fullmatch(r"min:1: …x+haystacky+…", (await snapshot.search("haystack")).text)
    assert "the line has 18,008 characters" in (await snapshot.read("min")).text


async def test_each_commit_searches_only_its_own_files_even_after_its_cache_is_damaged(snapshot_of, mirrors):
    old = await snapshot_of({"a": "apple", "b": "apple pie"})
    new = await snapshot_of({"a": "pear", "b": None})
    assert (await old.search("apple")).text == "a:1: apple\nb:1: apple pie"
    assert not (await new.search("apple")).spans
    (mirrors.mirror("shop").folder / "texts.sqlite").write_bytes(b"damaged" * 9000)
    assert (await new.search("pear")).text == "a:1: pear"
