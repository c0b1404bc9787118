"""Reads the styles within one paragraph in linear time, and leaves what looks like code as it was typed.

Each step blanks what it has understood in a mask of the same length as the source, so later steps cannot
misread it and every offset still points into the source.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from html.entities import html5
from itertools import groupby

from infra.telegram.render.addresses import is_public
from infra.telegram.render.document import Mark, Span, Spans, Style, restyled, visible
from infra.telegram.render.library import find_core_tokens

MAX_EMPHASIS_MARKERS = 400  # mistletoe pairs them in quadratic time

_SOFT, _HARD = "\x01", "\x02"  # blanks in the mask: an address runs through the first and ends at the second

_ANY_MARKUP = re.compile(r"[\\`&\[*_~]|://")
_ESCAPE = re.compile(r"\\[!-/:-@\[-`{-~]|&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z0-9]{2,31});")
_BACKTICKS = re.compile(r"`+")
_ESCAPE_OR_BACKTICKS = re.compile(f"{_ESCAPE.pattern}|`+")
_LINK = re.compile(
    r"""(?P<image>!)?\[(?P<label>(?:[^\[\]]++|\[[^\[\]]*+\])*+)\]
        \([ ]*+(?:<(?P<angled>[^<>\n]*+)>|(?P<bare>(?:[^\s()]++|\([^\s()]*+\))++))
        (?:[ ]++"(?P<title>[^"\n]*+)")?[ ]*+\)""",
    re.VERBOSE,
)
_SUBSCRIPTED = re.compile(r"(?<=[\w\])])\[", re.ASCII)
_ADDRESS = re.compile(
    r"""(?<![a-z0-9])https?://
        (?:[^\s<>"`()\[\]\x02\u3000-\u303f\uff00-\uff65“”«»]++|\([^\s<>()\x02]*+\))++""",
    re.VERBOSE | re.IGNORECASE,
)
_CODE_LIKE = re.compile(
    r"""  \*{4,} | _{4,}                                  # a hidden password, a blank to fill in
        | (?<=[A-Za-z0-9)\]])\*(?=[A-Za-z0-9(])           # 2*3*4
        | (?<=[A-Za-z0-9)\]])\*\*(?=[0-9(]|[A-Za-z]\b(?<!s))  # x**2, a**b, but not **API**s
        | (?<=/)\*\*(?=/) | \*\*/\*(?!\*)                 # src/**/test, **/*.py
        | (?<=/)\*(?!\*) | (?<!\*)\*(?=/|\.[A-Za-z])      # src/*, /* comment */, *.py
        | (?<=[("'])\*(?=[)"'])                           # count(*)
        | (?<![A-Za-z0-9_])__[a-z][a-z0-9]*+(?:_[a-z0-9]++)*+__  # __init__
        | (?<=[./])_++(?=\w) | (?<=[^\W_])_++(?=[(/]|\.\w)  # self._a, type_.name
        | (?<=[^\W_])_++(?=[^\W_])                         # snake_case
    """,
    re.VERBOSE,
)
# CommonMark ignores ** between punctuation and a letter, which is how text without spaces has to be written.
_TIGHT_PUNCTUATION = re.compile(r"[:：。，！？）」』】”](?=\*\*\w)|(?<=\w\*\*)[（「『【“]")
_NOT_FOR_MISTLETOE = re.compile(r"[\\`\[\]]")
_EMPHASIS_MARKER = re.compile(r"\*+|_+")
_STRIKE = re.compile(r"(?<!~)~~(?![\s~])(?:[^~]++|~(?!~))++(?<!\s)~~(?!~)")


def read_spans(source: str) -> Spans:
    if not _ANY_MARKUP.search(source):
        return (Span(source),) if source else ()
    reader = _Reader(source)
    reader.read_escapes_and_code()
    reader.read_links()
    reader.read_addresses()
    reader.read_emphasis()
    alike = groupby((span for span in reader.spans() if span.text), key=lambda span: span.marks)
    return tuple(Span("".join(span.text for span in spans), marks) for marks, spans in alike)


def code_ranges(source: str) -> Iterator[tuple[int, int]]:
    return ((start, end) for start, end in _escapes_and_code(source) if source[start] == "`")


class _Reader:
    def __init__(self, source: str) -> None:
        self._source = source
        self._mask = list(source)
        self._replacements: dict[int, tuple[int, str]] = {}
        self._changes: defaultdict[int, list[tuple[Mark, int]]] = defaultdict(list)

    def read_escapes_and_code(self) -> None:
        for start, end in _escapes_and_code(self._source):
            written = self._source[start:end]
            if written[0] == "`":
                self._replace(start, end, _code_text(written))
                self._mark(start, end, Mark(Style.CODE))
            else:
                text = _unescaped(written)
                self._replace(start, end, text, _SOFT if text in "_*~#&" else _HARD)

    def read_links(self) -> None:
        for link in _LINK.finditer("".join(self._mask)):
            address = self._text_of(link, "bare" if link["angled"] is None else "angled")
            if link["image"]:
                self._blank(*link.span())
            elif link["angled"] or "://" in address or not _SUBSCRIPTED.match(link.string, link.start()):
                self._read_link(link, address)

    def _read_link(self, link: re.Match[str], address: str) -> None:
        start, end = link.span("label")
        label = self._text_of(link, "label")
        asides = [self._text_of(link, "title")]
        if not visible(label):
            self._replace(link.start(), end, address)
        else:
            self._replace(link.start(), start, "")
            if not is_public(address) and label.strip("`") != address:
                asides.insert(0, address)
        if is_public(address):
            self._mark(link.start(), end, Mark(Style.LINK, address))
        self._replace(end, link.end(), "".join(f" ({aside})" for aside in asides if aside))
        for inner in _ADDRESS.finditer(link.string, start, end):
            self._blank(inner.start(), _address_end(inner))

    def read_addresses(self) -> None:
        for found in _ADDRESS.finditer("".join(self._mask)):
            start, end = found.start(), _address_end(found)
            address = _unescaped(self._source[start:end])
            self._blank(start, end)
            if not is_public(address):
                continue
            self._mark(start, end, Mark(Style.LINK, address))
            if found.string[start - 1 : start] == "<" and found.string[end : end + 1] == ">":
                self._replace(start - 1, start, "")
                self._replace(end, end + 1, "")

    def read_emphasis(self) -> None:
        mask = "".join(self._mask)
        for pattern in (_CODE_LIKE, _TIGHT_PUNCTUATION, _NOT_FOR_MISTLETOE):
            mask = pattern.sub(lambda found: _HARD * len(found[0]), mask)
        for strike in _STRIKE.finditer(mask):
            self._enclose(strike.start(), strike.end(), 2, Style.STRIKE)
        for offset, stretch in _stretches(mask):
            for pair in find_core_tokens(stretch, None):  # type: ignore[no-untyped-call]
                width, style = (2, Style.BOLD) if pair.type == "Strong" else (1, Style.ITALIC)
                self._enclose(offset + pair.start(), offset + pair.end(), width, style)

    def spans(self) -> Iterator[Span]:
        active: Counter[Mark] = Counter()
        marks: tuple[Mark, ...] = ()
        position = 0
        for point in sorted({*self._changes, *self._replacements, len(self._source)}):
            if point > position:
                yield Span(self._source[position:point], marks)
                position = point
            if point in self._changes:
                for mark, step in self._changes[point]:
                    active[mark] += step
                active = +active
                marks = restyled(tuple(active))
            if point == position and point in self._replacements:
                position, text = self._replacements[point]
                yield Span(text, marks)

    def _text_of(self, link: re.Match[str], group: str) -> str:
        return _unescaped(self._source[link.start(group) : link.end(group)])

    def _enclose(self, start: int, end: int, width: int, style: Style) -> None:
        self._replace(start, start + width, "")
        self._replace(end - width, end, "")
        self._mark(start, end, Mark(style))

    def _mark(self, start: int, end: int, mark: Mark) -> None:
        self._changes[start].append((mark, 1))
        self._changes[end].append((mark, -1))

    def _replace(self, start: int, end: int, text: str, blank: str = _HARD) -> None:
        self._replacements[start] = (end, text)
        self._blank(start, end, blank)

    def _blank(self, start: int, end: int, blank: str = _HARD) -> None:
        self._mask[start:end] = blank * (end - start)


def _escapes_and_code(source: str) -> Iterator[tuple[int, int]]:
    runs: defaultdict[int, list[int]] = defaultdict(list)
    for run in _BACKTICKS.finditer(source):
        runs[len(run[0])].append(run.start())
    position = 0
    while found := _ESCAPE_OR_BACKTICKS.search(source, position):
        position = found.end()
        if found[0][0] == "`":
            closers = runs[len(found[0])]
            closer = bisect_left(closers, position)
            if closer == len(closers):
                continue
            position = closers[closer] + len(found[0])
        yield found.start(), position


def _code_text(written: str) -> str:
    text = written.strip("`").replace("\n", " ")
    padded = text.startswith(" ") and text.endswith(" ") and not text.isspace()
    return text[1:-1] if padded else text


def _unescaped(written: str) -> str:
    return _ESCAPE.sub(lambda escape: _character(escape[0]), written)


def _character(escape: str) -> str:
    if escape[0] == "\\":
        return escape[1]
    if escape[1] != "#":
        return html5.get(escape[1:], escape)
    # html.unescape reads some numbers as Windows-1252 and drops others, so `literal` could not rely on it.
    number = int(escape[3:-1], 16) if escape[2] in "xX" else int(escape[2:-1])
    return chr(number) if 0 < number < 0xD800 or 0xDFFF < number <= 0x10FFFF else "\ufffd"


def _address_end(found: re.Match[str]) -> int:
    return found.start() + len(found[0].rstrip(".,:;!?'*_~…"))


def _stretches(mask: str) -> Iterator[tuple[int, str]]:
    """Where emphasis is read: the whole paragraph, or, in a crowded one, each uncrowded line."""
    crowded = len(_EMPHASIS_MARKER.findall(mask)) > MAX_EMPHASIS_MARKERS
    offset = 0
    for stretch in mask.split("\n") if crowded else [mask]:
        if 2 <= len(_EMPHASIS_MARKER.findall(stretch)) <= MAX_EMPHASIS_MARKERS:
            yield offset, stretch
        offset += len(stretch) + 1
