"""Groups blocks into rich messages within Telegram's limits, and writes them as the Bot API's JSON."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pydantic import JsonValue

from infra.telegram.render.document import (
    Block,
    Code,
    Divider,
    Gap,
    Heading,
    Item,
    Listing,
    Paragraph,
    Quote,
    Span,
    Spans,
    Table,
    plain,
    units,
)

MAX_UNITS = 32_768
MAX_BLOCKS = 500  # nested blocks, list items and table rows all count
MAX_LEVELS = 16  # blocks and styles both count
MAX_COLUMNS = 20

T = TypeVar("T")
Json = dict[str, JsonValue]


@dataclass(frozen=True)
class Size:
    units: int = 0
    blocks: int = 0
    levels: int = 0
    columns: int = 0
    has_empty_item: bool = False

    def __add__(self, other: "Size") -> "Size":
        return Size(
            self.units + other.units,
            self.blocks + other.blocks,
            max(self.levels, other.levels),
            max(self.columns, other.columns),
            self.has_empty_item or other.has_empty_item,
        )

    def enclosed(self) -> "Size":
        return Size(self.units, self.blocks + 1, self.levels + 1, self.columns, self.has_empty_item)

    @property
    def fits(self) -> bool:
        within = self.units <= MAX_UNITS and self.blocks <= MAX_BLOCKS and self.levels <= MAX_LEVELS
        return within and self.columns <= MAX_COLUMNS and not self.has_empty_item


def grouped(blocks: Sequence[Block]) -> Iterator[tuple[tuple[Block, ...], Size]]:
    """Groups blocks so that each group fits one rich message, or is a single block that fits none."""
    return _packed((piece for block in blocks for piece in _divided(block)), _size, lambda size: size.fits)


def as_json(blocks: Iterable[Block]) -> list[Json]:
    return [_block(block) for block in blocks if not isinstance(block, Gap)]


def _packed(
    things: Iterable[T], size_of: Callable[[T], Size], fits: Callable[[Size], bool]
) -> Iterator[tuple[tuple[T, ...], Size]]:
    group: list[T] = []
    total = Size()
    for thing in things:
        size = size_of(thing)
        if group and not fits(total + size):
            yield tuple(group), total
            group, total = [], Size()
        group.append(thing)
        total += size
    if group:
        yield tuple(group), total


def _divided(block: Block) -> Iterator[Block]:
    """A long list, quotation or table as several shorter ones."""
    if isinstance(block, Listing):
        yield from (Listing(items) for items, _ in _packed(block.items, _item_size, _fits_enclosed))
    elif isinstance(block, Quote):
        yield from (Quote(blocks) for blocks, _ in _packed(block.blocks, _size, _fits_enclosed))
    elif isinstance(block, Table) and _is_long_but_divisible(block):
        header, *body = block.rows
        heading = _row_size(header)
        for rows, _ in _packed(body, _row_size, lambda size: _fits_enclosed(heading + size)):
            yield Table((header, *rows), block.aligns)
    else:
        yield block


def _is_long_but_divisible(table: Table) -> bool:
    # The header is repeated in each piece, so a huge one would multiply the answer.
    small_header = _row_size(table.rows[0]).units <= MAX_UNITS // 8
    return len(table.aligns) <= MAX_COLUMNS and small_header and not _size(table).fits


def _fits_enclosed(size: Size) -> bool:
    return size.enclosed().fits


def _size(block: Block) -> Size:
    match block:
        case Paragraph(spans) | Heading(_, spans):
            return _text_size(spans).enclosed()
        case Code(text):
            return Size(units(text)).enclosed()
        case Quote(blocks):
            return sum(map(_size, blocks), Size()).enclosed()
        case Listing(items):
            return sum(map(_item_size, items), Size()).enclosed()
        case Table(rows, aligns):
            return sum(map(_row_size, rows), Size(columns=len(aligns))).enclosed()
        case Divider():
            return Size().enclosed()
        case Gap():
            return Size()


def _item_size(item: Item) -> Size:
    return sum(map(_size, item.blocks), Size(has_empty_item=not item.blocks)).enclosed()


def _row_size(row: tuple[Spans, ...]) -> Size:
    cells = _text_size(tuple(span for cell in row for span in cell))
    return Size(cells.units, levels=cells.levels + 1).enclosed()


def _text_size(spans: Spans) -> Size:
    return Size(units(plain(spans)), levels=1 + max((len(span.marks) for span in spans), default=0))


def _block(block: Paragraph | Heading | Code | Divider | Quote | Listing | Table) -> Json:
    match block:
        case Paragraph(spans):
            return {"type": "paragraph", "text": _text(spans)}
        case Heading(level, spans):
            return {"type": "heading", "size": level, "text": _text(spans)}
        case Code(text, None):
            return {"type": "pre", "text": text}
        case Code(text, language):
            return {"type": "pre", "text": text, "language": language}
        case Divider():
            return {"type": "divider"}
        case Quote(blocks):
            return {"type": "blockquote", "blocks": [*as_json(blocks)]}
        case Listing(items):
            return {"type": "list", "items": [_item(item) for item in items]}
        case Table(rows, aligns):
            cells: JsonValue = [_row(row, aligns, is_header=index == 0) for index, row in enumerate(rows)]
            return {"type": "table", "is_bordered": True, "cells": cells}


def _item(item: Item) -> Json:
    written: Json = {"blocks": [*as_json(item.blocks)]}
    if item.number is not None:
        written |= {"type": "1", "value": item.number}
    if item.checked is not None:
        written["has_checkbox"] = True
    if item.checked:
        written["is_checked"] = True
    return written


def _row(row: tuple[Spans, ...], aligns: tuple[str, ...], *, is_header: bool) -> JsonValue:
    cells: list[JsonValue] = []
    for column, align in enumerate(aligns):
        cell: Json = {"align": align, "valign": "top"}
        if column < len(row) and row[column]:
            cell["text"] = _text(row[column])
        if is_header:
            cell["is_header"] = True
        cells.append(cell)
    return cells


def _text(spans: Spans) -> JsonValue:
    return _span(spans[0]) if len(spans) == 1 else [_span(span) for span in spans]


def _span(span: Span) -> JsonValue:
    text: JsonValue = span.text
    for style, url, _ in reversed(span.marks):
        text = {"type": "url", "text": text, "url": url} if url else {"type": style.value, "text": text}
    return text
