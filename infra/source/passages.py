"""Cuts a file into passages along its syntax, and writes out their search terms for the index."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from infra.source.terms import definition_term, terms_of

PASSAGE_LINES = 40
INDEXED_CHARACTERS = 2**20
UNPARSED_CHARACTERS = 2**18  # a longer file in no known language is most likely data
_TYPE_KINDS = ("class", "struct", "interface", "trait", "enum", "type", "module")
_MINOR_KINDS = ("variable", "declaration")
# For languages without a grammar.
_DEFINITION = re.compile(
    r"\s*(?:(?:pub|local|export|final|sealed|abstract|private|override|implicit|case|CREATE)\s+)*"
    r"(?:(?P<type>defmodule|defprotocol|class|object|trait|struct|enum|interface|message|newtype|data|TABLE)"
    r"|def|defp|defmacro|fn|func|function|sub|proc|FUNCTION)\s+(?:\w+[.:])*(?P<name>\w+)\s*(?:[(\[{=]|do\b|"
    r"extends\b|$)"
)
_HEADING = re.compile(r"#{1,3} (\w.{0,80})")
_PREAMBLE = ("#", "//", "/*", "*", "@", "[", "--", "<!--")
_GENERATED = re.compile(r"(?i)@generated|(?:auto-?|code |file (?:is |was )?)generated\b.{0,200}do not", re.S)


class Defined(NamedTuple):
    name: str
    kind: str
    owner: str
    line: int
    end: int


class Passage(NamedTuple):
    start: int
    end: int
    definition: str  # the full name of the one that encloses it, if any
    line: int  # where that definition is named, if it is within the passage


class Indexed(NamedTuple):
    """`names` and `body` have one line of terms for each passage."""

    names: str
    body: str
    passages: list[Passage]
    is_generated: bool


def index_file(text: str, definitions: Sequence[Defined] | None) -> Indexed:
    """`definitions` is None for a language that has no grammar here."""
    lines = text[: UNPARSED_CHARACTERS if definitions is None else INDEXED_CHARACTERS].removesuffix("\n")
    rows = lines.split("\n")
    found = list(_guessed(rows)) if definitions is None else [d for d in definitions if d.line <= len(rows)]
    passages = list(_passages(rows, found))
    waiting = sorted(found, key=lambda each: -each.line)
    names = []
    for passage in passages:
        terms = [terms_of(passage.definition.rpartition(".")[2])] if not passage.line else []
        while waiting and waiting[-1].line <= passage.end:
            terms.append(_name_terms(waiting.pop()))
        names.append(" ".join(terms))
    body = [terms_of("\n".join(rows[passage.start - 1 : passage.end])) for passage in passages]
    is_generated = bool(_GENERATED.search(text[:1000])) or len(lines) > 500 * len(rows) + 2000
    return Indexed("\n".join(names), "\n".join(body), passages, is_generated)


def _name_terms(definition: Defined) -> str:
    if definition.kind == "heading":
        return terms_of(definition.name)
    exact = definition_term(definition.name, is_type=definition.kind in _TYPE_KINDS)
    return f"{exact} {terms_of(definition.name)}"


def _guessed(rows: list[str]) -> Iterator[Defined]:
    """Each is taken to reach to the next one."""
    starts = []
    for number, row in enumerate(rows, 1):
        if found := _DEFINITION.match(row[:200]):
            starts.append((found["name"], "class" if found["type"] else "function", number))
        elif (heading := _HEADING.fullmatch(row.rstrip())) and rows[number : number + 1] == [""]:
            starts.append((heading[1], "heading", number))
    ends = [number - 1 for _, _, number in starts[1:]] + [len(rows)]
    for (name, kind, number), end in zip(starts, ends, strict=False):
        yield Defined(name, kind, "", number, end)


def _passages(rows: list[str], definitions: list[Defined]) -> Iterator[Passage]:
    """A definition begins a passage, with the comments and decorators above it."""
    enclosing: list[Defined | None] = [None] * (len(rows) + 1)
    previous = 0
    for definition in sorted(definitions, key=lambda each: (each.line, -each.end)):
        if definition.kind in _MINOR_KINDS:
            continue
        start, end = definition.line, min(definition.end, len(rows))
        while start - 1 > previous and rows[start - 2].lstrip().startswith(_PREAMBLE):
            start -= 1
        enclosing[start : end + 1] = [definition] * (end + 1 - start)
        previous = definition.line
    start = 0
    for number, row in enumerate(rows, 1):
        is_blank = not row.strip()
        length = number - start
        is_full = length >= PASSAGE_LINES or (is_blank and length >= PASSAGE_LINES * 2 // 3)
        if start and (is_full or enclosing[number] is not enclosing[start]):
            yield _passage(start, number - 1, enclosing[start])
            start = 0
        if not start and any(map(str.isalnum, row)):
            start = number
    if start:
        yield _passage(start, len(rows), enclosing[start])


def _passage(start: int, end: int, definition: Defined | None) -> Passage:
    if definition is None:
        return Passage(start, end, "", 0)
    name = f"{definition.owner}.{definition.name}" if definition.owner else definition.name
    return Passage(start, end, name, definition.line if start <= definition.line <= end else 0)
