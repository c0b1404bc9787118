"""Renders an answer as text, as rich messages, or as its opening and a file. `split.py` splits long text."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from infra.telegram.render import rich
from infra.telegram.render.blocks import read_blocks
from infra.telegram.render.document import Block, Paragraph, Span
from infra.telegram.render.layout import lay_out
from infra.telegram.render.split import opening, split
from models.telegram.parts import FilePart, Part, RichMode, RichPart, TextPart

MAX_MESSAGES = 4
MAX_PARSED = 131_072  # characters of Markdown, as much as four rich messages hold
MAX_PARSED_FOR_ONE = 32_768
FILE_NAME = "answer.md"

_ELLIPSIS = "…"
_BLANK = TextPart(text=_ELLIPSIS)
_SEE_FILE = "\n…\n\nThe full answer is in the attached file."
_LINE_END = re.compile(r"\r\n?")
_UNSENDABLE = re.compile(r"[\x00\ud800-\udfff]")


def render(
    markdown: str, mode: RichMode = RichMode.OFF, *, overflow_to_file: bool = True
) -> tuple[Part, ...]:
    """The messages to send, in order: at least one."""
    source = _cleaned(markdown)
    blocks = _document(source, MAX_PARSED)
    parts = tuple(islice(_parts(blocks, mode), MAX_MESSAGES + 1 if overflow_to_file else None))
    if overflow_to_file and len(parts) > MAX_MESSAGES:
        return opening(lay_out(blocks), _SEE_FILE), FilePart(name=FILE_NAME, content=source)
    return parts or (_BLANK,)


def render_one(markdown: str) -> TextPart:
    """One message, ending in an ellipsis if there was more."""
    spans = list(lay_out(_document(_cleaned(markdown), MAX_PARSED_FOR_ONE)))
    parts = list(islice(split(spans), 2)) or [_BLANK]
    return parts[0] if len(parts) == 1 else opening(spans, _ELLIPSIS)


def _cleaned(markdown: str) -> str:
    return _UNSENDABLE.sub("\ufffd", _LINE_END.sub("\n", markdown))


def _document(source: str, limit: int) -> Sequence[Block]:
    # Markup with nothing in it, such as a lone "#", was meant as text.
    return read_blocks(source, limit) or [Paragraph((Span(source),))]


def _parts(blocks: Sequence[Block], mode: RichMode) -> Iterator[Part]:
    if mode == RichMode.OFF:
        yield from split(lay_out(blocks))
        return
    as_text: list[Block] = []
    for group, size in rich.grouped(blocks):
        wanted = mode == RichMode.ON or size.columns > 0
        fallback = tuple(split(lay_out(group))) if wanted and size.fits and size.units else ()
        if not fallback:
            as_text += group
            continue
        yield from split(lay_out(as_text))
        as_text = []
        yield RichPart(blocks=tuple(rich.as_json(group)), fallback=fallback)
    yield from split(lay_out(as_text))
