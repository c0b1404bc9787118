"""Search for a text or a regular expression. It shows the best lines first, and says what it left out."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from infra.source.contents import is_peripheral, lines_of
from infra.source.page import Page, counted, excerpt
from infra.source.regex_search import Pattern
from infra.source.texts import Texts
from infra.source.tree import Entry, Kind, Tree
from models.failures import Problem
from models.source import Reading

LONGEST_QUERY = 500
MOST_WORDS = 5
SHOWN_LINES = 50
LINES_PER_FILE = 5
OPENED_FILES = 120
OPENED_BYTES = 4 * 2**20
WEIGHED_LINES = 200
DECLARES = r"\b(?:class|def|fn|func|function|interface|struct|enum|trait|type|const|define)\s+(?:\(.*?\) )?"
_PATTERN_SIGNS = re.compile(r"\\.|[.)\]][*+?{]|[^|]\|[^|]|\[.+-.+\]|^\^|\$$")
FILLER = frozenset(
    ("the", "and", "for", "how", "what", "where", "which", "does", "this", "that", "are", "with", "from")
)


class Match(NamedTuple):
    words: int
    weight: int
    path: str
    number: int
    text: str


async def search(tree: Tree, texts: Texts, query: str, path: str, regex: bool | None = None) -> Reading:
    """Searches the files under `path`.

    Unless `regex` says which it is, a text that no line holds is tried as a regular expression.
    """
    phrase = query.strip()
    if not phrase or len(phrase) > LONGEST_QUERY:
        raise Problem(f"Search for a word or a phrase of 1 to {LONGEST_QUERY} characters.")
    scope = tree.under(path)
    files = [entry for entry in scope if entry.kind is Kind.FILE]
    if not regex and "\n" not in phrase and (holders := await texts.containing(phrase, files)):
        return await _show(tree, holders, [phrase], partial(_matches, terms=[phrase]))
    pattern = Pattern(phrase) if regex else _as_pattern(phrase) if regex is None else None
    if pattern and (holders := await texts.accepted_by(pattern.occurs_in, files)):
        note = "" if regex else "No line has the exact text, so it was taken as a regular expression."
        return await _show(tree, holders, [], partial(_pattern_matches, pattern=pattern), note)
    terms, holders = ([], []) if regex else await _by_words(texts, phrase, files)
    if not holders:
        return Reading(text=_nothing(phrase, scope))
    note = f"No line has the exact text. These files have: {', '.join(terms)}."
    return await _show(tree, holders, terms, partial(_matches, terms=terms), note)


def _as_pattern(phrase: str) -> Pattern | None:
    with suppress(Problem):
        return Pattern(phrase) if _PATTERN_SIGNS.search(phrase) else None
    return None


async def _show(
    tree: Tree,
    holders: list[Entry],
    terms: list[str],
    matches_in: Callable[[Entry, bytes], Iterator[Match]],
    note: str = "",
) -> Reading:
    opened = _most_promising(holders, terms)
    contents = await tree.contents(entry.blob for entry in opened)
    matches = await asyncio.to_thread(
        lambda: [match for entry in opened for match in matches_in(entry, contents[entry.blob])]
    )
    page = Page()
    shown = sum(page.quote(m.path, m.number, f"{m.path}:{m.number}: {m.text}") for m in _best(matches))
    if shown < len(matches) or len(opened) < len(holders):
        note += (
            f" Cut: showing {counted(shown, 'line')}; there are matches in {counted(len(holders), 'file')}."
            " For the rest, use a longer query or search within a path."
        )
    return page.reading(footer=f"[{note.strip()}]" if note else "")


async def _by_words(texts: Texts, phrase: str, files: list[Entry]) -> tuple[list[str], list[Entry]]:
    """Some of the phrase's words, and the files that hold them all."""
    words = [word for word in dict.fromkeys(re.findall(r"\w+", phrase.casefold())) if word not in FILLER]
    words = sorted((word for word in words if len(word) > 2 or not word.isascii()), key=len, reverse=True)
    if words == [phrase.casefold()]:
        return [], []
    terms: list[str] = []
    for word in words[:MOST_WORDS]:
        if holders := await texts.containing(word, files):
            terms, files = [*terms, word], holders
    return terms, files if terms else []


def _most_promising(holders: list[Entry], terms: Sequence[str]) -> list[Entry]:
    def promise(entry: Entry) -> tuple[bool, int, bool]:
        stem = entry.path.rpartition("/")[2].partition(".")[0].casefold()
        named = sum(term in entry.path.casefold() or (len(stem) > 2 and stem in term) for term in folded)
        return is_peripheral(entry.path), -named, entry.path.endswith((".md", ".txt", ".rst"))

    folded = [term.casefold() for term in terms]
    opened, room = [], OPENED_BYTES
    for entry in sorted(holders, key=promise)[:OPENED_FILES]:
        if entry.size <= room:
            opened.append(entry)
            room -= entry.size
    return opened


def _matches(entry: Entry, content: bytes, terms: Sequence[str]) -> Iterator[Match]:
    folded_terms = [term.casefold() for term in terms]
    any_term = "|".join(map(re.escape, folded_terms))
    holds, declares = re.compile(any_term).search, re.compile(rf"{DECLARES}(?:{any_term})\b").search
    base = 0 if is_peripheral(entry.path) else 3
    room = WEIGHED_LINES
    for number, line in enumerate(lines_of(content), 1):
        if found := holds(folded := line.casefold()):
            words = sum(term in folded for term in folded_terms)
            weight = base + 4 * words + 2 * bool(declares(folded[:300])) + (terms[0] in line)
            yield Match(words, weight, entry.path, number, excerpt(line, found.start()))
            if not (room := room - 1):
                return


def _pattern_matches(entry: Entry, content: bytes, pattern: Pattern) -> Iterator[Match]:
    lines = lines_of(content)
    for number, column in islice(pattern.lines_in("\n".join(lines).encode()), WEIGHED_LINES):
        line = lines[number - 1]
        weight = (0 if is_peripheral(entry.path) else 3) + 2 * bool(re.search(DECLARES, line[:300]))
        around = len(line.encode()[:column].decode(errors="ignore"))
        yield Match(1, weight, entry.path, number, excerpt(line, around))


def _best(matches: list[Match]) -> list[Match]:
    """The matches to show, limited for each file. Files come best first, and their lines in order."""
    enough = max((match.words for match in matches), default=0) - 1
    ranked = sorted((match for match in matches if match.words >= enough), key=lambda match: -match.weight)
    taken: Counter[str] = Counter()

    def is_surplus(match: Match) -> bool:
        taken[match.path] += 1
        return taken[match.path] > LINES_PER_FILE

    best = sorted(ranked, key=is_surplus)[:SHOWN_LINES]
    places = {path: place for place, path in enumerate(dict.fromkeys(match.path for match in best))}
    return sorted(best, key=lambda match: (places[match.path], match.number))


def _nothing(phrase: str, scope: list[Entry]) -> str:
    text = (
        f"No match for {phrase!r} in {counted(len(scope), 'file')}. Try one shorter word, "
        "or describe it to find_code."
    )
    if named := [entry.path for entry in scope if phrase.casefold() in entry.path.casefold()]:
        text += f" Files with that in their name: {', '.join(named[:10])}."
    if skipped := [entry.path for entry in scope if entry.kind in (Kind.HUGE, Kind.SUBMODULE)]:
        text += f" Not searched, being huge or submodules: {', '.join(skipped[:5])}"
        text += " and others." if skipped[5:] else "."
    return text
