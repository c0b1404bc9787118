"""Finds the line of a pull request's description that its readers have to act on."""

import re

from models.text.shorten import one_line

_READ = 20_000  # characters
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|```.*?(?:```|\Z)", re.DOTALL)
_WARNING = re.compile(
    r"(?-i:\bBREAKING\b)|\bbreaking[ -]changes?\b|\baction (?:required|needed)\b|\bbackwards?[ -]incompatib"
    r"|\b(?:must|needs? to|please|have to|has to) (?:migrate|upgrade|re-?run|rotate)\b"
    r"|\b(?:requires?|needs?|run) (?:an? |the )?(?:\w+ )?migrations?\b|\bmigrate (?:before|by)\b",
    re.IGNORECASE,
)
_DENIAL = re.compile(r"(?:\b(?:no|not|non|without)|n't)\b[ -](?:\w+ ){0,3}$", re.IGNORECASE)
_NO = re.compile(r"\W*(?:no|none|n/?a|nope|nothing|false)\b", re.IGNORECASE)
_UNTICKED = re.compile(r"[-*]\s*\[ ?\]")
_MARKUP = re.compile(r"^[#>*\s-]*(?:\[[xX]\]\s*)?|\*\*")


def readable(description: str) -> str:
    """The description without its code and a template's hidden comments."""
    return _HIDDEN.sub("", description[:_READ]).strip()


def warning_in(description: str) -> str | None:
    """The description's warning to its readers, if any.

    A template's unticked box, empty heading or question answered with no is none.
    """
    lines = [line.strip() for line in readable(description).splitlines() if line.strip()]
    for line, following in zip(lines, [*lines[1:], "#"], strict=False):
        found = _WARNING.search(line)
        if not found or _UNTICKED.match(line) or _DENIAL.search(line[: found.start()][-80:]):
            continue
        rest = line[found.end() :]
        if line.startswith("#") or line.rstrip("*").endswith((":", "?")):
            if not (following.startswith("#") or _UNTICKED.match(following) or _NO.match(_plain(following))):
                return f"{_plain(line).rstrip(':')}: {_plain(following)}"
        elif not _NO.match(rest):
            return _plain(line)
    return None


def _plain(line: str) -> str:
    return one_line(_MARKUP.sub("", line))
