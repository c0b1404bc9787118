"""Finds definitions and uses with tree-sitter, in a process of its own: no file can stall or crash a worker.

Input is a line `LANGUAGE SIZE` and that many bytes, for each file. Output is one line for each: its
definitions and uses as JSON, a tab, and its search terms as JSON.

In a query, `@name` captures a name and `@owner` the type it is attached to. The other capture is the whole
definition, and is called after its kind. `@scope` lends its name to what it encloses, but defines nothing.
"""

import importlib
import json
import os
import re
import signal
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import tree_sitter
from tree_sitter import Node, Parser, Query, QueryCursor

from infra.source.languages import LANGUAGES, QUERIES
from infra.source.passages import Defined, Indexed, index_file
from models.text.decoding import decode, is_binary

CPU_SECONDS_PER_FILE = 20
LONGEST_TEXT = 200
DEEPEST = 500  # levels of syntax: a query takes time by the square of the depth
IDENTIFIERS = (
    "identifier",
    "type_identifier",
    "field_identifier",
    "property_identifier",
    "private_property_identifier",
    "shorthand_field_identifier",
    "shorthand_property_identifier",
    "shorthand_property_identifier_pattern",
    "namespace_identifier",
    "package_identifier",
)
TYPES = ("class", "struct", "interface", "trait", "enum", "scope")
ANNOTATION = re.compile(
    rb"(?:(?<=class )|(?<=struct ))[A-Z][A-Z0-9_]{2,60}(?= +(?!final\b)\w+ *(?:final *)?[:{\r\n])"
    rb"|(?:(?<=\) )|(?<=\) const ))[A-Z]+_[A-Z_]{1,60}\([\w &*,.>-]{0,80}\)(?= \{)"
)
CLOSING_BRACE = re.compile(rb"(?<!')\}")


@cache
def load(name: str) -> tuple[Parser, Query, Query]:
    language = LANGUAGES[name]
    grammar = tree_sitter.Language(getattr(importlib.import_module(language.module), language.entry_point)())
    definitions = "".join((QUERIES / f"{query}.scm").read_text() for query in language.queries)
    identifiers = " ".join(f"({kind})" for kind in IDENTIFIERS if grammar.id_for_node_kind(kind, True))
    return (
        Parser(grammar),
        Query(grammar, definitions),
        Query(grammar, f"[{identifiers} {language.uses}] @use"),
    )


def parse(language: str, source: bytes) -> tuple[list[list[str | int]], dict[str, list[int]]]:
    """The definitions, as the fields of `Symbol`, and the lines on which each name is used."""
    parser, definitions, identifiers = load(language)
    lines, source = source.split(b"\n"), _for_grammar(language, source)
    root = parser.parse(source).root_node
    symbols: list[list[str | int]] = []
    defined_at = set()
    enclosing: list[tuple[Node, str, str]] = []
    for node, kind, named, owner in _definitions(definitions, root):
        while enclosing and enclosing[-1][0].end_byte <= node.start_byte:
            enclosing.pop()
        _, outer_kind, outer = enclosing[-1] if enclosing else (None, "", "")
        if kind == "function" and (owner or outer_kind in TYPES):
            kind = "method"
        name, owner = _text(named).strip("'\""), ".".join(filter(None, [outer, owner]))[-LONGEST_TEXT:]
        if kind != "scope":
            row = named.start_point[0]
            text = lines[row][: 2 * LONGEST_TEXT].decode("utf-8-sig", "replace").strip()[:LONGEST_TEXT]
            last_row, last_column = node.end_point
            symbols.append([name, kind, owner, row + 1, max(row + 1, last_row + bool(last_column)), text])
            defined_at.add(named.start_byte)
        if kind not in ("variable", "declaration"):
            enclosing.append((node, kind, f"{owner}.{name}" if owner else name))
    uses = defaultdict(set)
    for use in _cursor(identifiers).captures(root).get("use", ()):
        if use.start_byte not in defined_at:
            uses[source[use.start_byte : use.end_byte]].add(use.start_point[0] + 1)
    return symbols, {name.decode(errors="replace"): sorted(rows) for name, rows in uses.items()}


def _cursor(query: Query) -> QueryCursor:
    cursor = QueryCursor(query)
    cursor.set_max_start_depth(DEEPEST)
    return cursor


def _for_grammar(language: str, source: bytes) -> bytes:
    """Rewrites what would derail a grammar for the rest of the file. Each name stays on its line."""
    if language == "cpp":  # the macros in `class API Name {` and `void f() LOCKS(m) {`
        return ANNOTATION.sub(lambda macro: b" " * len(macro[0]), source)
    if language == "kotlin":  # `interface A { fun b() }`: a member needs a line end, and CR counts no row
        return CLOSING_BRACE.sub(b"\r}", source)
    return source


def _definitions(query: Query, root: Node) -> Iterator[tuple[Node, str, Node, str]]:
    """In source order. Where two patterns capture one name, the earlier in the query file wins."""
    found: dict[int, tuple[Node, str, Node, str]] = {}
    for _, captures in sorted(_cursor(query).matches(root), key=lambda match: match[0]):
        named, qualifiers = _unwrapped(captures.pop("name")[0])
        owners = [_text(_unwrapped(owner)[0]) for owner in (*captures.pop("owner", ()), *qualifiers)]
        ((kind, (node, *_)),) = captures.items()
        if named.end_byte > named.start_byte:
            found.setdefault(named.start_byte, (node, kind, named, ".".join(owners)))
    yield from sorted(found.values(), key=lambda item: (item[0].start_byte, item[2].start_byte))


def _unwrapped(node: Node) -> tuple[Node, list[Node]]:
    """The name inside pointers, parameters and type arguments, and its qualifiers: `*A::b(int)` is b of A."""
    qualifiers = []
    while node.named_child_count and node.type not in ("destructor_name", "operator_name", "operator_cast"):
        if scope := node.child_by_field_name("scope"):
            qualifiers.append(scope)
        inner = (node.child_by_field_name(field) for field in ("declarator", "name", "type"))
        node = next(filter(None, inner), node.named_children[-1])
    return node, qualifiers


def _text(node: Node) -> str:
    return (node.text or b"")[:LONGEST_TEXT].decode(errors="replace")


def _analyse(language: str, content: bytes) -> tuple[object, Indexed]:
    text = "" if is_binary(content) else decode(content).replace("\r\n", "\n")
    if language not in LANGUAGES:
        return ([], {}), index_file(text, None)
    symbols, uses = parse(language, text.encode(errors="replace"))
    return (symbols, uses), index_file(text, [Defined._make(fields[:5]) for fields in symbols])


def main() -> None:
    os.nice(5)  # behind requests, but not starved on a busy host
    for ending in (signal.SIGINT, signal.SIGPIPE):  # the worker has gone, which needs no traceback
        signal.signal(ending, signal.SIG_DFL)
    while header := sys.stdin.buffer.readline():
        language, size = header.decode().split()
        source = sys.stdin.buffer.read(int(size))
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_FILE)  # not the clock: load is no file's fault
        print(
            *(json.dumps(part, separators=(",", ":")) for part in _analyse(language, source)),
            sep="\t",
            flush=True,
        )


if __name__ == "__main__":
    main()
