"""Parsed Markdown, reduced to what Telegram can show."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

# Telegram calls a message empty when it holds only spaces, controls and these blank characters.
_VISIBLE = re.compile(r"[^\s\x00-\x1f\u180e\u200b-\u200f\u202a-\u202e\u2060\u2800\u3164\ufeff]")


class Style(StrEnum):
    """Entity types, from the outermost to the innermost."""

    QUOTE = "blockquote"
    BOLD = "bold"
    ITALIC = "italic"
    STRIKE = "strikethrough"
    LINK = "text_link"
    CODE = "code"
    PRE = "pre"


_ORDER = {style: rank for rank, style in enumerate(Style)}


class Mark(NamedTuple):
    style: Style
    url: str | None = None
    language: str | None = None


class Span(NamedTuple):
    """Text that looks the same throughout. Its marks are in the order of `Style`."""

    text: str
    marks: tuple[Mark, ...] = ()


Spans = tuple[Span, ...]


@dataclass(frozen=True)
class Paragraph:
    spans: Spans


@dataclass(frozen=True)
class Heading:
    level: int
    spans: Spans


@dataclass(frozen=True)
class Code:
    text: str
    language: str | None = None


@dataclass(frozen=True)
class Divider:
    pass


@dataclass(frozen=True)
class Gap:
    """A blank line that the author left between two blocks."""


@dataclass(frozen=True)
class Quote:
    blocks: tuple["Block", ...]


@dataclass(frozen=True)
class Item:
    blocks: tuple["Block", ...]
    number: int | None
    checked: bool | None
    after_gap: bool


@dataclass(frozen=True)
class Listing:
    items: tuple[Item, ...]


@dataclass(frozen=True)
class Table:
    """The first row is the header. Rows may be shorter than `aligns`, which has an entry for each column."""

    rows: tuple[tuple[Spans, ...], ...]
    aligns: tuple[str, ...]


Block = Paragraph | Heading | Code | Divider | Gap | Quote | Listing | Table


@lru_cache(maxsize=256)
def restyled(marks: tuple[Mark, ...]) -> tuple[Mark, ...]:
    """The marks that Telegram allows together: code takes no other style, and gives way to a link."""
    styles = {mark.style for mark in marks}
    if Style.LINK in styles:
        marks = tuple(mark for mark in marks if mark.style is not Style.CODE)
    elif Style.CODE in styles or Style.PRE in styles:
        marks = tuple(mark for mark in marks if mark.style in (Style.QUOTE, Style.CODE, Style.PRE))
    return tuple(sorted(set(marks), key=lambda mark: _ORDER[mark.style]))


def plain(spans: Spans) -> str:
    return "".join(span.text for span in spans)


def visible(text: str) -> bool:
    return _VISIBLE.search(text) is not None


def units(text: str) -> int:
    """Length as Telegram counts it, in UTF-16 units."""
    return len(text.encode("utf-16-le")) // 2
