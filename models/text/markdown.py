"""Writes Markdown in which outside text stays text. Every argument is plain text, never Markdown."""

import re

_LINE_END = re.compile(r"\r\n?")
_MARKUP = re.compile(r"[\\`*\[\]<>~|#]|&(?=#|\w+;|\w*$)|!$|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_MARKER = re.compile(r"^(?:\d+(?=[.)](?!\S))|(?=[-+=:]))", re.MULTILINE)
# Markdown drops space at either end of a line, and a blank line would end the enclosing bold or list item.
_FRAGILE_SPACE = re.compile(r"^[^\S\n]|[^\S\n]$|\A\n|\n(?=\n|\Z)", re.MULTILINE)
_BACKTICKS = re.compile(r"`+")
_LANGUAGE = re.compile(r"[\w+#.-]*")
_UNSAFE_IN_ADDRESS = re.compile(r"[\\<>|`]|&(?=#|\w+;)")


def literal(text: str) -> str:
    """Markdown that renders as exactly `text`."""
    escaped = _MARKUP.sub(r"\\\g<0>", _LINE_END.sub("\n", text))
    escaped = _BLOCK_MARKER.sub(r"\g<0>\\", escaped)
    return _FRAGILE_SPACE.sub(lambda space: f"&#{ord(space[0])};", escaped)


def code(text: str) -> str:
    """Inline code, which Telegram copies on a tap."""
    return "&#10;".join(_code_span(line) for line in _LINE_END.sub("\n", text).split("\n"))


def block(text: str, language: str = "") -> str:
    """A fenced code block. It must stand on lines of its own."""
    fence = "`" * max(3, _longest_backticks(text) + 1)
    label = language if _LANGUAGE.fullmatch(language) else ""
    body = _LINE_END.sub("\n", text).removesuffix("\n")
    return f"{fence}{label}\n{body}\n{fence}"


def link(label: str, url: str) -> str:
    """A link. Rendering shows the address as text when it is not a public http(s) one."""
    address = _UNSAFE_IN_ADDRESS.sub(r"\\\g<0>", re.sub(r"\s", "%20", url.strip()))
    return f"[{literal(label)}](<{address}>)"


def quote(text: str) -> str:
    """A quotation of `text`. Leave a blank line after it, or the next line joins it."""
    return "> " + literal(text).replace("\n", "\n> ")


def _code_span(line: str) -> str:
    if not line:
        return ""
    ticks = "`" * (_longest_backticks(line) + 1)
    padding = " " if not line.isspace() and (line[0] in "` " or line[-1] in "` ") else ""
    return f"{ticks}{padding}{line}{padding}{ticks}"


def _longest_backticks(text: str) -> int:
    return max(map(len, _BACKTICKS.findall(text)), default=0)
