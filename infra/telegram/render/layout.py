"""Lays blocks out as styled text, so that lists and tables read well in a client without rich messages."""

from collections.abc import Iterable, Iterator
from unicodedata import combining, east_asian_width

from infra.telegram.render.document import (
    Block,
    Code,
    Divider,
    Heading,
    Item,
    Listing,
    Mark,
    Paragraph,
    Quote,
    Span,
    Spans,
    Style,
    Table,
    plain,
    restyled,
)

MAX_GRID_WIDTH = 44  # a wider grid wraps on a phone
MAX_LABEL_LENGTH = 40  # a heading is repeated for every row

_NEWLINE = Span("\n")
_INDENT = "    "
_CHECKBOXES = {None: "", False: "☐ ", True: "☑ "}


def lay_out(blocks: Iterable[Block], indent: str = "", *, continues_line: bool = False) -> Iterator[Span]:
    for index, block in enumerate(blocks):
        on_own_line = index > 0 or not continues_line
        if index > 0 or (continues_line and not isinstance(block, Paragraph | Heading)):
            yield _NEWLINE
        if indent and on_own_line and isinstance(block, Paragraph | Heading):
            yield Span(indent)
        yield from _block(block, indent)


def _block(block: Block, indent: str) -> Iterator[Span]:
    match block:
        case Paragraph(spans):
            yield from spans
        case Heading(_, spans):
            yield from _styled(spans, Style.BOLD)
        case Code(text, language):
            yield Span(text, (Mark(Style.PRE, language=language),))
        case Divider():
            yield Span("──────────")
        case Quote(blocks):
            yield from _styled(lay_out(blocks), Style.QUOTE)
        case Listing(items):
            for index, item in enumerate(items):
                yield Span("\n" * ((index > 0) + item.after_gap) + indent + _marker(item, indent))
                yield from lay_out(item.blocks, indent + _INDENT, continues_line=True)
        case Table():
            yield from _table(block)


def _marker(item: Item, indent: str) -> str:
    checkbox = _CHECKBOXES[item.checked]
    if item.number is not None:
        return f"{item.number}. {checkbox}"
    return checkbox or ("◦ " if indent else "• ")


def _styled(spans: Iterable[Span], style: Style) -> Iterator[Span]:
    return (Span(span.text, restyled((Mark(style), *span.marks))) for span in spans)


def _table(table: Table) -> Iterator[Span]:
    widths = [1] * len(table.aligns)
    for row in table.rows:
        for column, cell in enumerate(row):
            widths[column] = max(widths[column], _width(plain(cell)))
    has_links = any(mark.url for row in table.rows for cell in row for span in cell for mark in span.marks)
    if sum(widths) + 3 * (len(widths) - 1) <= MAX_GRID_WIDTH and not has_links:
        yield Span(_grid(table, widths), (Mark(Style.PRE),))
    elif _has_labels(table):
        yield from _records(table)
    else:
        yield from _rows(table)


def _grid(table: Table, widths: list[int]) -> str:
    def line(row: tuple[Spans, ...]) -> str:
        cells = (plain(row[column]) if column < len(row) else "" for column in range(len(widths)))
        return " | ".join(map(_padded, cells, widths, table.aligns)).rstrip()

    header, *body = map(line, table.rows)
    return "\n".join([header, "-+-".join("-" * width for width in widths), *body])


def _padded(text: str, width: int, align: str) -> str:
    spare = width - _width(text)
    left = {"left": 0, "center": spare // 2, "right": spare}[align]
    return " " * left + text + " " * (spare - left)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text if not combining(char))


def _has_labels(table: Table) -> bool:
    """Whether every heading is short, and would be shown beside at least one value."""
    header, *body = table.rows
    filled = {column for row in body for column, cell in enumerate(row) if cell}
    labels = [(column, plain(cell)) for column, cell in enumerate(header) if cell]
    return all(column in filled and len(label) <= MAX_LABEL_LENGTH for column, label in labels)


def _records(table: Table) -> Iterator[Span]:
    header, *body = table.rows
    separator = ""
    for row in body:
        for column, cell in enumerate(row):
            if not cell:
                continue
            label = (*header[column], Span(": ")) if column < len(header) and header[column] else ()
            yield Span(separator)
            yield from _styled((*label, *cell), Style.BOLD) if column == 0 else (*label, *cell)
            separator = "\n"
        separator = separator and "\n\n"


def _rows(table: Table) -> Iterator[Span]:
    for index, row in enumerate(table.rows):
        for column, cell in enumerate(row):
            yield Span(" | " if column else "\n" if index else "")
            yield from cell if index else _styled(cell, Style.BOLD)
