"""Reads Markdown's blocks with mistletoe: bounded in size and depth, safe in threads, dropping no text."""
# mypy: allow-untyped-calls

import re
import threading
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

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
    visible,
)
from infra.telegram.render.inline import code_ranges, read_spans
from infra.telegram.render.library import block_token, block_tokenizer

MAX_NESTING = 8
MAX_LINES = 5000

# The source holds no NUL, so one can be put where mistletoe would go wrong and be taken out afterwards.
_GUARD = "\0"
_TRAPS = re.compile(
    r"""  ^[ ]*+(?=>>>|>=)    # a Python prompt or a comparison, taken for a quotation
        | (?<![^\s>])(?=[.)](?!\S))  # a list marker that has no number
        | >(?=\t)             # it drops this sign, anywhere in a quoted line
        | ^[ ]++(?=\t)        # it turns the tabs of code in a list into spaces
        | [^\S\n]{100}        # its patterns are quadratic in a run of spaces
    """,
    re.VERBOSE | re.MULTILINE,
)
_LANGUAGE = re.compile(r"[\w+#.-]{1,32}", re.ASCII)
_CHECKBOX = re.compile(r"\[([ xX])\] +(?=\S)")
_ESCAPE_OR_PIPE = re.compile(r"\\.|\|")
_ALIGNS = {None: "left", 0: "center", 1: "right"}

_mistletoe = threading.Lock()  # it keeps the state of a parse in its modules and classes


class _Unparsed:
    """Makes mistletoe hand back the lines in a quotation or list item, so that we decide how deep to go."""

    @staticmethod
    def start(line: str) -> bool:
        return True

    @staticmethod
    def read(lines: Iterator[str]) -> list[str]:
        return list(lines)


class _Paragraph(block_token.Paragraph):
    parse_setext = False  # in a chat, dashes under a line are a divider


class _Fence(block_token.CodeFence):
    """Ends only at a bare fence: mistletoe's own also ends at ```python, and drops that line."""

    _open_info: Any

    @classmethod
    def read(cls, lines: Iterator[str]) -> tuple[str, str]:
        indent, fence, info, _ = cls._open_info
        next(lines)
        body = []
        for line in lines:
            margin = len(line) - len(line.lstrip(" "))
            if margin < 4 and line.startswith(fence, margin) and not line.strip().strip(fence[0]):
                break
            body.append(line[min(margin, indent) :])
        return info, "".join(body)


class _Table(block_token.Table):
    @classmethod
    def read(cls, lines: Any, check_only: bool = False) -> Any:
        position = lines.get_pos()
        next(lines)
        ruled = "|" in (lines.peek() or "")
        lines.set_pos(position)
        return super().read(lines, check_only) if ruled else None


# Link definitions are left out: mistletoe would make a line such as "[error]: timeout" vanish.
_KINDS = [
    block_token.BlockCode,
    block_token.Heading,
    block_token.Quote,
    _Fence,
    block_token.ThematicBreak,
    block_token.List,
    _Table,
    _Paragraph,
]


def read_blocks(source: str, limit: int) -> tuple[Block, ...]:
    """Parses the first lines, within `limit` characters; the rest stays as it was written."""
    end = len(source) if len(source) <= limit else source.rfind("\n", 0, limit) + 1
    end -= sum(map(len, source[:end].split("\n", MAX_LINES)[MAX_LINES:]))
    guarded = _TRAPS.sub(lambda trap: trap[0] + _GUARD, source[:end])
    lines = [f"{line}\n" for line in guarded.removesuffix("\n").split("\n")]
    return (*_blocks(lines, depth=0), *_verbatim(source[end:]))


def _blocks(lines: list[str], depth: int) -> tuple[Block, ...]:
    if depth > MAX_NESTING:
        return _verbatim(_unguarded("".join(lines)).strip())
    blocks: list[Block] = []
    for kind, content, number in _tokens(lines):
        found = list(_read(kind, content, lines, depth))
        if blocks and found and _follows_blank(lines, number):
            blocks.append(Gap())
        blocks += found
    return tuple(blocks)


def _tokens(lines: list[str]) -> list[tuple[type, Any, int]]:
    with _mistletoe:
        block_token.add_token(_Unparsed)
        try:
            return list(block_tokenizer.tokenize_block(lines, _KINDS))
        finally:
            block_token.remove_token(_Unparsed)


def _read(kind: type, content: Any, lines: list[str], depth: int) -> Iterator[Block]:
    if kind is _Paragraph:
        yield from _paragraph("\n".join(_unguarded(line).rstrip() for line in content).strip())
    elif kind is block_token.Heading:
        level, text, _ = content
        yield from (Heading(level, found.spans) for found in _paragraph(_unguarded(text)))
    elif kind is _Fence:
        yield from _code(*content)
    elif kind is block_token.BlockCode:
        yield from _code("", "".join(content).strip("\n"))
    elif kind is block_token.ThematicBreak:
        yield Divider()
    elif kind is block_token.List:
        yield Listing(tuple(_items(content, lines, depth)))
    elif kind is _Table:
        yield _table([_unguarded(line) for line in content[0]])
    elif quoted := _blocks(_inner_lines(content), depth + 1):
        yield Quote(quoted)


def _paragraph(text: str) -> Iterator[Paragraph]:
    spans = read_spans(text)
    if visible(plain(spans)):
        yield Paragraph(spans)


def _code(info: str, body: str) -> Iterator[Block]:
    info, body = _unguarded(info).strip(), _unguarded(body).removesuffix("\n")
    language = next(iter(info.split()), "")
    named = visible(body) and _LANGUAGE.fullmatch(language)
    yield from _verbatim(info.removeprefix(language).strip() if named else info)
    if visible(body):
        yield Code(body, language if named else None)


def _items(entries: list[Any], lines: list[str], depth: int) -> Iterator[Item]:
    counts_itself = len({leader for _, _, _, leader, _ in entries}) == 1  # "1." on every item
    for index, (content, _, _, leader, line_number) in enumerate(entries):
        inner = _inner_lines(content)
        checkbox = _CHECKBOX.match(inner[0]) if inner else None
        if checkbox:
            inner = [inner[0][checkbox.end() :], *inner[1:]]
        yield Item(
            blocks=_blocks(inner, depth + 1),
            number=int(leader[:-1]) + index * counts_itself if leader[:-1] else None,
            checked=checkbox[1] != " " if checkbox else None,
            after_gap=index > 0 and _follows_blank(lines, line_number),
        )


def _table(lines: list[str]) -> Table:
    header, rule, *body = lines
    aligns = [_ALIGNS[_Table.parse_align(column)] for column in _Table.split_delimiter(rule)]
    rows = tuple(_cells(line.strip()) for line in (header, *body))
    width = max(map(len, rows))
    return Table(rows, (*aligns, *["left"] * width)[:width])


def _cells(row: str) -> tuple[Spans, ...]:
    """A table row's cells. Unlike mistletoe, it keeps empty cells, and `a | b` in one piece."""
    in_code = {position for start, end in code_ranges(row) for position in range(start, end)}
    pipes = [found.start() for found in _ESCAPE_OR_PIPE.finditer(row) if found[0] == "|"]
    edges = [-1, *(pipe for pipe in pipes if pipe not in in_code), len(row)]
    cells = [row[left + 1 : right] for left, right in pairwise(edges)]
    cells = cells[not cells[0] : len(cells) - (not cells[-1])] or [""]
    return tuple(read_spans(_with_bare_pipes(cell.strip())) for cell in cells)


def _with_bare_pipes(cell: str) -> str:
    return _ESCAPE_OR_PIPE.sub(lambda found: "|" if found[0] == r"\|" else found[0], cell)


def _inner_lines(content: list[Any]) -> list[str]:
    return [line for _, lines, _ in content for line in lines]


def _follows_blank(lines: list[str], number: int) -> bool:
    return number > 1 and lines[number - 2].isspace()


def _verbatim(text: str) -> tuple[Block, ...]:
    return (Paragraph((Span(text),)),) if visible(text) else ()


def _unguarded(text: str) -> str:
    return text.replace(_GUARD, "")
