"""Escapes a model's text for GitHub, so that it can mention nobody, embed nothing and forge no marker."""

import re

from models.text.markdown import block, code, literal

_GAP = "\u200b"
_FENCED = re.compile(r"^```\w*\n(.*?)\n```$", re.MULTILINE | re.DOTALL)
_SPAN = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")


def inert(text: str) -> str:
    """Markdown that keeps the text's code spans and blocks, and shows all else as it was written."""
    pieces = _FENCED.split(_disarmed(text).replace("\r", ""))
    return "".join(
        block(piece) if index % 2 else "\n".join(map(_line, piece.split("\n")))
        for index, piece in enumerate(pieces)
    )


def inert_code(text: str) -> str:
    return code(_disarmed(" ".join(text.splitlines())))


def suggested(replacement: str, language: str) -> str:
    """The replacement as a code block, or empty if it holds a marker. It needs no other escaping."""
    return "" if "<!-- repodesk" in replacement else block(replacement.replace("\0", ""), language)


def _line(line: str) -> str:
    pieces = _SPAN.split(line.strip())
    written = (code(piece) if index % 2 else literal(piece) for index, piece in enumerate(pieces))
    return "".join(written).replace("&#32;", " ")


def _disarmed(text: str) -> str:
    """Breaks mentions and HTML comments with an invisible character. A backslash would not stop GitHub."""
    return text.replace("\0", "").replace("@", f"@{_GAP}").replace("<!--", f"<{_GAP}!--")
