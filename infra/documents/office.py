"""The text of a Word file, a workbook, a notebook or a PDF. Each library is imported when it is needed."""

import csv
import io
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from docx.blkcntnr import BlockItemContainer
    from docx.document import Document
    from docx.text.paragraph import Paragraph

_COLOURS = re.compile(r"\x1b\[[\d;]*m")
# python-docx skips what these hold: tracked insertions, content controls, smart tags and fields.
_WRAPPERS = "//w:ins | //w:moveTo | //w:sdt | //w:sdtContent | //w:smartTag | //w:customXml | //w:fldSimple"


def word_text(content: bytes) -> str:
    """Markdown with headings, lists, tables and links, then the comments. Tracked changes are accepted."""
    import docx

    document = docx.Document(io.BytesIO(content))
    for wrapper in document.element.xpath(_WRAPPERS):
        for child in list(wrapper):
            wrapper.addprevious(child)
    comments = [f"[Comment by {comment.author}: {comment.text}]" for comment in document.comments]
    return "\n".join([*_blocks(document), *comments])


def sheets(content: bytes, name: str) -> Iterator[tuple[str, str]]:
    """Each sheet as CSV. A formula gives the value that was saved with it."""
    from python_calamine import CalamineWorkbook

    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for title in workbook.sheet_names:
        rows = workbook.get_sheet_by_name(title).to_python()
        table = io.StringIO()
        csv.writer(table, lineterminator="\n").writerows(map(_cell, row) for row in rows)
        if rows:
            yield f"{name}/{title}", table.getvalue()


def notebook_text(content: bytes) -> str:
    """The cells with their text output and errors. A picture is only named."""
    import nbformat

    parts = []
    notebook = nbformat.read(io.BytesIO(content), as_version=4)  # type: ignore[no-untyped-call]
    for number, cell in enumerate(notebook.cells, 1):
        parts.append(f"[Cell {number}, {cell.cell_type}]\n{cell.source}")
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            error = "\n".join(output.get("traceback") or [output.get("ename", ""), output.get("evalue", "")])
            shown = output.get("text") or data.get("text/plain") or error.strip() or f"({', '.join(data)})"
            parts.append(f"[Output]\n{_COLOURS.sub('', shown)}")
    return "\n\n".join(parts)


def pdf_text(content: bytes) -> str:
    from pypdf import PdfReader

    return "\n\n".join(page.extract_text() for page in PdfReader(io.BytesIO(content)).pages)


def _cell(value: object) -> object:
    """Excel stores 12 as 12.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _blocks(container: "Document | BlockItemContainer") -> Iterator[str]:
    from docx.table import Table

    for block in container.iter_inner_content():
        if isinstance(block, Table):
            for row in block.rows:
                yield "| " + " | ".join(" ".join(_blocks(cell)) for cell in row.cells) + " |"
        elif text := _paragraph(block):
            yield text


def _paragraph(paragraph: "Paragraph") -> str:
    from docx.text.hyperlink import Hyperlink

    text = "".join(
        f"[{part.text}]({part.url})" if isinstance(part, Hyperlink) and part.url else part.text
        for part in paragraph.iter_inner_content()
    )
    style = (paragraph.style.name if paragraph.style else None) or ""
    if heading := re.fullmatch(r"Heading (\d)", style):
        return text and f"{'#' * int(heading[1])} {text}"
    return text and (f"- {text}" if style.startswith("List") else text)
