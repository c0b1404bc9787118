import sqlite3
from contextlib import closing

import pytest

from infra.source import store
from infra.source.locks import locked
from infra.source.navigation import definition, outline, references
from infra.source.repository_map import repository_map
from infra.source.symbols import configuration_digest
from models.failures import Problem
from models.source import Span

PATIENT = {"patience": 60}
SHOP = {
    "shop/cart.py": "class Cart:\n    def total(self):\n        return add_tax(1)\n",
    "shop/order.py": "class Order:\n    def total(self):\n        # add_tax\n        return Cart().total()\n",
    "shop/tax.py": "def add_tax(amount):\n    return amount * 2\n",
    "tests/test_cart.py": "def total(): add_tax(2)\n",
    "deploy.lua": "function ship() end\n",
}


def index_of(mirrors):
    return mirrors.mirror("shop").folder / f"symbols-{configuration_digest()}.sqlite"


def stored(mirrors, table):
    with closing(sqlite3.connect(index_of(mirrors))) as db:
        return db.execute(f"SELECT rowid, * FROM {table}").fetchall()


async def test_a_lone_definition_comes_with_its_body(snapshot_of):
    reading = await definition(await snapshot_of(SHOP), "add_tax", **PATIENT)
    assert reading.text.startswith("shop/tax.py:1: def add_tax(amount):  [function add_tax, to line 2]")
    assert reading.spans == (Span(path="shop/tax.py", start=1, end=2),)


async def test_a_symbol_is_found_however_it_is_written(snapshot_of):
    snapshot = await snapshot_of(SHOP)

    async def paths(symbol, path=""):
        return [span.path for span in (await definition(snapshot, symbol, path, **PATIENT)).spans]

    assert await paths("total") == ["shop/cart.py", "shop/order.py", "tests/test_cart.py"]
    for typed in (
        "Order.total",
        "`Order::total()`",
        "Order#total",
        "shop.order.total",
        "def Order.TOTAL(self):",
    ):
        assert await paths(typed) == ["shop/order.py"]
    assert await paths("total", "tests/") == ["tests/test_cart.py"]
    assert await paths("tax") == ["shop/tax.py"]
    assert await paths("ship") == ["deploy.lua"]
    with pytest.raises(Problem, match="Give the name"):
        await paths(" ")


async def test_references_leave_out_comments_and_the_definition(snapshot_of):
    reading = await references(await snapshot_of(SHOP), "add_tax", **PATIENT)
    assert reading.text.split("\n")[1:] == [
        "shop/cart.py:3: return add_tax(1)  [in Cart.total]",
        "tests/test_cart.py:1: def total(): add_tax(2)  [in total]",
    ]


async def test_an_outline_names_only_the_lines_it_shows(snapshot_of):
    snapshot = await snapshot_of(SHOP | {"blob.py": b"\0", "big.py": "def function(): ...\n" * 2000})
    reading = await outline(snapshot, "shop/order.py")
    assert reading.text == "shop/order.py, 4 lines\n1-4| class Order:\n2-4|   def total(self):"
    assert reading.spans == (Span(path="shop/order.py", start=1, end=2),)
    assert "has no outline" in (await outline(snapshot, "deploy.lua")).text
    assert "binary" in (await outline(snapshot, "blob.py")).text
    first = await outline(snapshot, "big.py")
    assert first.text.endswith(f"from start_line {first.spans[0].end + 1}.]")
    assert (await outline(snapshot, "big.py", 1999)).spans == (Span(path="big.py", start=1999, end=2000),)


async def test_the_map_shows_folders_and_the_most_used_definitions_first(snapshot_of):
    lines = (await repository_map(await snapshot_of(SHOP), **PATIENT)).text.split("\n")
    assert lines[:3] == ["The repository has 5 files: 4 .py, 1 .lua", "shop/  3 files", "tests/  1 file"]
    assert lines[5:8] == ["shop/tax.py: add_tax", "shop/cart.py: Cart", "shop/order.py: Order"]


async def test_plain_search_answers_while_the_index_builds(snapshot_of, mirrors):
    snapshot = await snapshot_of(SHOP)
    async with locked(index_of(mirrors).with_suffix(".lock")):
        for tool in (definition, references):
            reading = await tool(snapshot, "add_tax", patience=0.05)
            assert "still being built" in reading.text and "shop/tax.py:1:" in reading.text
        assert "shop/  3 files" in (await repository_map(snapshot, patience=0.05)).text
    assert "[function add_tax" in (await definition(snapshot, "add_tax", **PATIENT)).text


async def test_a_push_parses_only_what_changed_and_leaves_the_old_index_as_it_was(snapshot_of, mirrors):
    old = await snapshot_of(SHOP)
    await old.symbols.build()
    before = stored(mirrors, "symbols")
    new = await snapshot_of({"shop/tax.py": "\ndef add_tax(): ...\n", "copy.py": SHOP["shop/cart.py"]})
    await new.symbols.build()

    assert stored(mirrors, "symbols")[:-1] == before
    assert [item.symbol.line for item in await old.symbols.named("add_tax")] == [1]
    assert [item.symbol.line for item in await new.symbols.named("add_tax")] == [2]
    assert {item.file.path for item in await new.symbols.named("Cart")} == {"copy.py", "shop/cart.py"}


async def test_old_indexes_make_room_and_come_back_when_asked_for(snapshot_of, mirrors, monkeypatch):
    monkeypatch.setattr(store, "KEPT_COMMITS", 2)
    snapshots = [await snapshot_of({"a.py": f"def version_{number}(): ..."}) for number in range(3)]
    for snapshot in snapshots:
        await snapshot.symbols.build()
    assert [name for _, _, name, _ in stored(mirrors, "symbols")] == ["version_2"]
    assert "[function version_0" in (await definition(snapshots[0], "version_0", **PATIENT)).text


async def test_broken_and_absurd_files_do_not_spoil_the_index(snapshot_of):
    files = {
        "broken.py": "def ok(): ...\ndef (((\n",
        "deep.js": "x = " + "[" * 5000 + "]" * 5000,
        "latin.c": b"int caf\xe9(void) {}\n" + b" " * 9000 + b"\0",
        "empty.go": "",
    }
    snapshot = await snapshot_of(SHOP | files)
    assert "[function ok" in (await definition(snapshot, "ok", **PATIENT)).text
