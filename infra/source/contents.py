"""Judges a file by its name and bytes, and makes any bytes into text that is safe to show."""

import re

from models.text import decoding

UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
PERIPHERAL = re.compile(
    r"(^|/)(tests?|__tests__|specs?|testdata|fixtures?|vendor|third_party|node_modules|dist|locales?)/"
    r"|(^|/)test_|[._](test|spec|min)\.|[.-]lock(\.\w+)?$|\.(map|svg|po|snap)$"
)


def printable(raw: bytes) -> str:
    text = raw.decode(errors="backslashreplace")
    return UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def is_binary(content: bytes) -> bool:
    return decoding.is_binary(content)


def is_peripheral(path: str) -> bool:
    """Tests, translations and vendored or generated files: shown after the code itself."""
    return bool(PERIPHERAL.search(path))


def lines_of(content: bytes) -> list[str]:
    """Numbered as git and GitHub number them: only a line feed ends a line."""
    text = decoding.decode(content).replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []
