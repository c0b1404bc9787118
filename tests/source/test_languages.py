import pytest

from infra.source.navigation import references
from infra.source.symbols import symbols_of

SOURCES = {
    "a.py": (
        "RATE = 2\nclass Cart:\n    @cached\n    async def total(self):\n        def inner(): ...\n"
        "        return tax(1)  # tax\n",
        "variable RATE 1-1, class Cart 2-6, method Cart.total 4-6, function Cart.total.inner 5-5",
    ),
    "a.jsx": (
        "export const RATE = 2\nclass Cart {\n  total() {}\n  add = () => {}\n}\n"
        "const View = () => <b>{tax(1)}</b> // tax\nexports.pay = function () {}\n",
        "variable RATE 1-1, class Cart 2-5, method Cart.total 3-3, method Cart.add 4-4, function View 6-6, "
        "function pay 7-7",
    ),
    "a.ts": (
        "interface Priced { total(): number }\ntype Id = string\nenum State { Open }\n"
        "abstract class Cart<T> {\n  total(): number {\n    return <number>tax(1) // tax\n  }\n}\n",
        "interface Priced 1-1, declaration Priced.total 1-1, type Id 2-2, enum State 3-3, class Cart 4-8, "
        "method Cart.total 5-7",
    ),
    "a.tsx": ("\n\n\n\n// tax\nexport function View() { return <b>{tax(1)}</b> }\n", "function View 6-6"),
    "a.go": (
        "package shop\nconst Rate = 2\ntype Cart[T any] struct{}\ntype Priced interface{}\n"
        "func (c *Cart[T]) Total() int {\n\treturn tax(1) // tax\n}\nfunc New() {}\n",
        "variable Rate 2-2, struct Cart 3-3, interface Priced 4-4, method Cart.Total 5-7, function New 8-8",
    ),
    "a.rs": (
        "struct Cart<T>(T);\ntrait Priced { fn total(&self); }\nmacro_rules! cents { () => {} }\n"
        "impl<T> Priced for Cart<T> {\n    fn total(&self) {\n        tax(1); // tax\n    }\n}\n",
        "struct Cart 1-1, trait Priced 2-2, declaration Priced.total 2-2, macro cents 3-3, "
        "method Cart.total 5-7",
    ),
    "A.java": (
        "class Cart {\n  static int RATE = 2;\n  Cart() {}\n  @Override\n  int total() {\n"
        "    return tax(1); // tax\n  }\n  record Line() {}\n}\n",
        "class Cart 1-9, variable Cart.RATE 2-2, method Cart.Cart 3-3, method Cart.total 5-7, "
        "class Cart.Line 8-8",
    ),
    "a.c": (
        "#define RATE 2\nstruct cart { int n; };\ntypedef int (*hook)(void);\nint pay(void);\n"
        "static char **total(struct cart *c) {\n  return tax(1); /* tax */\n}\n",
        "macro RATE 1-1, struct cart 2-2, type hook 3-3, declaration pay 4-4, function total 5-7",
    ),
    "a.cpp": (
        "namespace shop {\nclass SHOP_API Cart { int &total(); };\nCart::~Cart() {}\n"
        "bool operator==(Cart, Cart) {}\n"
        "int &Cart::total() LOCKS_EXCLUDED(m) {\n  return tax(1); // tax\n}\n}\n",
        "module shop 1-8, class shop.Cart 2-2, declaration shop.Cart.total 2-2, method shop.Cart.~Cart 3-3, "
        "function shop.operator== 4-4, method shop.Cart.total 5-7",
    ),
    "a.cs": (
        "namespace Shop;\nclass Cart<T> {\n  const int Rate = 2;\n  int Count { get; }\n  int Total() {\n"
        "    return tax(1); // tax\n  }\n}\n",
        "class Cart 2-8, variable Cart.Rate 3-3, variable Cart.Count 4-4, method Cart.Total 5-7",
    ),
    "a.kt": (
        "val END = '}'\ninterface Priced { fun total(): Int }\nobject Shop {val id = \"${END}\"}\n"
        "class Cart {\n  fun total(): Int {\n    return tax(1) // } tax\n  }\n}\nfun Cart.pay() {}\n",
        "variable END 1-1, interface Priced 2-2, method Priced.total 2-2, class Shop 3-3, "
        "variable Shop.id 3-3, class Cart 4-8, method Cart.total 5-7, function pay 9-9",
    ),
    "a.swift": (
        "typealias Id = Int\nprotocol Priced { func total() }\nstruct Cart { init() {} }\nextension Cart {\n"
        "  func total() -> Int {\n    return tax(1) // tax\n  }\n}\n",
        "type Id 1-1, interface Priced 2-2, declaration Priced.total 2-2, struct Cart 3-3, "
        "method Cart.init 3-3, method Cart.total 5-7",
    ),
    "a.php": (
        "<?php\nconst RATE = 2;\ntrait Priced {}\nclass Cart {\n  function total() {\n"
        "    return tax(1); // tax\n  }\n}\n",
        "variable RATE 2-2, trait Priced 3-3, class Cart 4-8, method Cart.total 5-7",
    ),
    "a.rb": (
        "RATE = 2\nmodule Shop\n  class Big::Cart\n    def self.make; end\n    def empty?\n"
        "      tax(1) # tax\n    end\n  end\nend\n",
        "variable RATE 1-1, module Shop 2-9, class Shop.Big.Cart 3-8, method Shop.Big.Cart.make 4-4, "
        "method Shop.Big.Cart.empty? 5-7",
    ),
    "a.sh": (
        "RATE=2\nexport HOST=a\nfunction pay { :; }\n\ntotal() {\n  tax 1 # tax\n}\n",
        "variable RATE 1-1, variable HOST 2-2, function pay 3-3, function total 5-7",
    ),
}


@pytest.mark.parametrize("path", SOURCES)
async def test_definitions_and_uses_are_found(snapshot_of, path):
    source, expected = SOURCES[path]
    snapshot = await snapshot_of({path: source, "notes.md": "tax"})
    symbols = await symbols_of(snapshot.tree, snapshot.tree.file(path))
    assert ", ".join(f"{s.kind} {s.full_name} {s.line}-{s.end}" for s in symbols) == expected
    assert [(span.path, span.start) for span in (await references(snapshot, "tax", "", 60)).spans] == [
        (path, 6)
    ]
