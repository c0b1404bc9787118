"""Answers a question in plain words with the best passages of one or several repositories."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from infra.source.contents import lines_of
from infra.source.navigation import BUILDING, is_indexed
from infra.source.page import Page, excerpt
from infra.source.passages import Passage
from infra.source.question import Query, Question
from infra.source.search_index import Hit
from infra.source.snapshot import Snapshot
from infra.source.terms import terms_of
from models.failures import Problem
from models.source import Reading

LONGEST_QUESTION = 20_000
INDEX_PATIENCE = 30
# The characters for each place, 6,000 in all. What one leaves over goes to the next.
_SHARES = (1100, 850, 700, 600, 550, 500, 450, 450, 400, 400)
_FURTHER_PASSAGE = 0.6  # of the score of a file's passage before it
_PASSAGES_PER_FILE = 3
_LINE_CHARACTERS = 160


class Found(NamedTuple):
    repository: str
    hit: Hit
    passage: Passage
    reading: Reading


def read_question(text: str) -> Question:
    if len(text) > LONGEST_QUESTION:
        raise Problem(f"A question has at most {LONGEST_QUESTION:,} characters. Give its main part.")
    question = Question(text.encode(errors="replace").decode())
    if question.is_empty:
        raise Problem("Ask with at least one telling word. For signs and exact text, use search_code.")
    return question


async def best_files(snapshot: Snapshot, question: Question, path: str = "") -> list[Hit]:
    scope = {entry.path for entry in snapshot.tree.under(path)} if path else snapshot.tree.entries
    if not await is_indexed(snapshot, INDEX_PATIENCE):
        raise Problem(f"{BUILDING}. Use search_code meanwhile.")
    return await snapshot.symbols.search_index.find(question, scope)


async def best_passages(
    hits: Mapping[str, tuple[Snapshot, Sequence[Hit]]], *, with_names: bool = False
) -> list[Found]:
    """The hits are given by repository. `with_names` puts its name before each path."""
    ranked = [
        (hit.score * _FURTHER_PASSAGE**number, name, hit, passage)
        for name, (_, found) in hits.items()
        for hit in found
        for number, passage in enumerate(hit.passages[:_PASSAGES_PER_FILE])
    ]
    ranked = sorted(ranked, key=lambda each: -each[0])[: len(_SHARES)]
    contents: dict[str, bytes] = {}
    for name, (snapshot, _) in hits.items():
        contents |= await snapshot.tree.contents(hit.file.blob for _, of, hit, _ in ranked if of == name)

    def quote_all() -> list[Found]:
        lines = {blob: lines_of(content) for blob, content in contents.items()}
        found, room = [], sum(_SHARES[len(ranked) :])
        for (_, name, hit, passage), share in zip(ranked, _SHARES, strict=False):
            label = f"{name}/{hit.file.path}" if with_names else hit.file.path
            reading = _quote(label, hit, passage, lines[hit.file.blob], room + share)
            room += share - len(reading.text) - 2
            found.append(Found(name, hit, passage, reading))
        return found

    return await asyncio.to_thread(quote_all)


def _quote(label: str, hit: Hit, passage: Passage, lines: list[str], room: int) -> Reading:
    numbers = range(passage.start, min(passage.end, len(lines)) + 1)
    indent = min(
        (len(line) - len(line.lstrip()) for n in numbers if (line := lines[n - 1]).strip()), default=0
    )
    shown = {number: f"{number}| {_clipped(lines[number - 1][indent:], hit.query)}" for number in numbers}
    worth = {number: _worth(shown[number], hit.query) for number in numbers}
    if passage.line in worth:
        worth[passage.line] += 1
    within = f"  [in {passage.definition}]" if passage.definition else ""
    window = _best_window(shown, worth, room - len(label) - len(within) - 12)
    while len(window) > 1 and not lines[window[-1] - 1].strip():
        window = window[:-1]
    page = Page()
    for number in window:
        page.quote(hit.file.path, number, shown[number].rstrip())
    return page.reading(header=f"{label}:{window[0]}-{window[-1]}{within}")


def _clipped(line: str, query: Query) -> str:
    if len(line) <= _LINE_CHARACTERS:
        return line
    folded = line.casefold()
    return excerpt(line, next((at for term in query.terms if (at := folded.find(term)) >= 0), 0))


def _worth(line: str, query: Query) -> float:
    return sum(query.terms.get(term, 0) for term in set(terms_of(line).split()))


def _best_window(shown: Mapping[int, str], worth: Mapping[int, float], room: int) -> range:
    """The run of lines that fits and matches most, of at least one line. Of equals, the latest to start."""
    first, last = min(shown), max(shown)
    windows = []
    for start in shown:
        end, used = start + 1, len(shown[start]) + 1
        while end <= last and (used := used + len(shown[end]) + 1) <= room:
            end += 1
        windows.append(range(start, end))
        if end > last:
            break
    return max(
        windows, key=lambda window: (round(sum(map(worth.__getitem__, window)), 6), window.start - first)
    )
