"""Splits a long text into Telegram messages at the best breaks, losing only the whitespace at each cut."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from unicodedata import category

from infra.telegram.render.document import Mark, Span, Style, units, visible
from models.telegram.parts import Entity, TextPart

MAX_UNITS = 4096
MAX_ENTITIES = 100
MAX_LINK_BYTES = 8192  # a precaution: Telegram limits the size of a message's entities, and gives no figure
MAX_CLUSTER = 64  # a longer run of joined characters is no real character, and may be cut

_SPACE = re.compile(r"\s*")
_FLAG_LETTERS = "".join(map(chr, range(0x1F1E6, 0x1F200)))
# The joiner, Hangul vowels and finals, skin tones, and the tags in regional flags.
_ATTACHED = re.compile(r"[\u200c\u200d\u1160-\u11ff\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")


@dataclass
class _Range:
    mark: Mark
    start: int
    end: int


def split(spans: Iterable[Span]) -> Iterator[TextPart]:
    text, ranges = _flattened(spans)
    waiting = ranges[::-1]
    current: list[_Range] = []
    position = 0
    while (word := _next_word(text, position)) < len(text):
        while waiting and waiting[-1].start <= word:
            current.append(waiting.pop())
        current = [found for found in current if found.end > word]
        start = _start(text, position, word, current)
        end = _reach(text, start, MAX_UNITS)
        while waiting and waiting[-1].start < end and len(current) <= MAX_ENTITIES:
            current.append(waiting.pop())
        position = _cut(text, start, _within_entity_limits(current, end), current)
        while current and current[-1].start >= position:
            waiting.append(current.pop())
        if visible(text[start:position]):
            yield _part(text, start, position, current)


def opening(spans: Iterable[Span], ending: str) -> TextPart:
    """As much as fits in one message, followed by `ending`."""
    text, ranges = _flattened(spans)
    word = _next_word(text, 0)
    ranges = [found for found in ranges if found.end > word][: MAX_ENTITIES + 1]
    start = _start(text, 0, word, ranges)
    end = _within_entity_limits(ranges, _reach(text, start, MAX_UNITS - units(ending)))
    # No next message will carry a long block whole, so showing its start is better than leaving it out.
    whole = [found for found in ranges if found.mark.style is Style.LINK or found.end <= end]
    part = _part(text, start, _cut(text, start, end, whole), ranges)
    return TextPart(text=part.text + ending, entities=part.entities)


def _flattened(spans: Iterable[Span]) -> tuple[str, list[_Range]]:
    """The text, and its ranges in order of their start: nested, never overlapping, the outer first."""
    pieces: list[str] = []
    ranges: list[_Range] = []
    opened: list[_Range] = []
    position = 0
    for text, marks in spans:
        if not text:
            continue
        kept = 0
        while kept < min(len(opened), len(marks)) and opened[kept].mark == marks[kept]:
            kept += 1
        opened[kept:] = [_Range(mark, position, position) for mark in marks[kept:]]
        ranges += opened[kept:]
        pieces.append(text)
        position += len(text)
        for found in opened:
            found.end = position
    return "".join(pieces), ranges


def _next_word(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _start(text: str, position: int, word: int, ranges: list[_Range]) -> int:
    """A message starts at its first word, or in a code block at the indentation before that."""
    for found in ranges:
        if found.mark.style is Style.PRE and found.start <= word:
            return max(position, found.start, text.rfind("\n", position, word) + 1, word - MAX_UNITS // 2)
    return word


def _reach(text: str, start: int, room: int) -> int:
    fitting = text[start : start + room].encode("utf-16-le")[: 2 * room]
    return start + len(fitting.decode("utf-16-le", "ignore"))


def _within_entity_limits(ranges: list[_Range], end: int) -> int:
    link_bytes = 0
    for count, found in enumerate(ranges, start=1):
        link_bytes += len((found.mark.url or "").encode())
        if count > MAX_ENTITIES or link_bytes > MAX_LINK_BYTES:
            return min(end, found.start)
    return end


def _cut(text: str, start: int, end: int, ranges: list[_Range]) -> int:
    if end == len(text):
        return end
    for found in ranges:
        if start < found.start < end < found.end and _fits_alone(text, found):
            end = found.start
    whole = [found for found in ranges if found.end <= end]
    for separator in ("\n\n", "\n", " "):
        before = end + len(separator)
        while (cut := text.rfind(separator, (start + end) // 2 + 1, before)) >= 0:
            around = next((found for found in whole if found.start <= cut < found.end), None)
            if around is None:
                return cut
            before = around.start
    return _between_characters(text, start, end)


def _fits_alone(text: str, found: _Range) -> bool:
    return _reach(text, found.start, MAX_UNITS) >= found.end


def _between_characters(text: str, start: int, end: int) -> int:
    for cut in range(end, max(start, end - MAX_CLUSTER), -1):
        before, char = text[start:cut], text[cut]
        half_a_flag = char in _FLAG_LETTERS and (len(before) - len(before.rstrip(_FLAG_LETTERS))) % 2
        attached = category(char).startswith("M") or _ATTACHED.match(char) or before[-1] == "\u200d"
        if not half_a_flag and not attached:
            return cut
    return end


def _part(text: str, start: int, end: int, ranges: list[_Range]) -> TextPart:
    body = text[start:end].rstrip()
    entities = []
    for found in ranges:
        first, last = max(found.start - start, 0), max(found.end - start, 0)
        if body[first:last].strip():
            style, url, language = found.mark
            offset, length = units(body[:first]), units(body[first:last])
            entities.append(
                Entity(type=style.value, offset=offset, length=length, url=url, language=language)
            )
    return TextPart(text=body, entities=tuple(entities))
