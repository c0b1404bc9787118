"""Search by regular expression. RE2 takes linear time, and the whole search has a deadline."""

import time
from collections.abc import Iterator

import re2  # type: ignore[import-untyped]

from models.failures import Problem

SECONDS = 10
_SLICE_BYTES = 2**16  # the deadline is checked between slices


class Pattern:
    """Matches within one line, in any letter case."""

    def __init__(self, expression: str) -> None:
        options = re2.Options()
        options.case_sensitive, options.never_nl, options.never_capture = False, True, True
        options.log_errors = False
        try:
            self._compiled = re2.compile(b"(?m)" + expression.encode(errors="replace"), options)
        except re2.error as error:
            why = error.args[0].decode(errors="replace").replace("(?m)", "")
            raise Problem(
                f"That regular expression is not valid: {why}. RE2 has no lookaround or backreferences."
            ) from None
        self._deadline = 0.0

    def occurs_in(self, text: bytes) -> bool:
        return next(self.lines_in(text), None) is not None

    def lines_in(self, text: bytes) -> Iterator[tuple[int, int]]:
        """The number of each line of a UTF-8 text that matches, and the byte of that line where it does."""
        self._deadline = self._deadline or time.monotonic() + SECONDS
        text = text.replace(b"\r\n", b"\n")
        position = counted_to = 0
        number = 1
        while position < len(text):
            if time.monotonic() > self._deadline:
                raise Problem(f"That search takes over {SECONDS} s. Simplify it, or search within a path.")
            end = text.find(b"\n", position + _SLICE_BYTES, position + 2 * _SLICE_BYTES)
            end = end if end >= 0 else min(position + 2 * _SLICE_BYTES, len(text))
            found = self._compiled.search(text, position, end)
            if found is None or found.start() == len(text):
                position = end + text.startswith(b"\n", end)
                continue
            number += text.count(b"\n", counted_to, found.start())
            counted_to = found.start()
            yield number, counted_to - text.rfind(b"\n", 0, counted_to) - 1
            position = text.find(b"\n", counted_to) + 1 or len(text)
