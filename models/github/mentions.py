"""Detects a mention of RepoDesk in a GitHub text. One inside a quotation or code does not count."""

import re

_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")


def addressed_words(body: str, name: str) -> str | None:
    """What follows a mention that opens a line, or None if there is none."""
    mention = re.compile(rf" {{0,3}}@{re.escape(name)}(\[bot\])?(?![\w/-])[\s,:]*", re.IGNORECASE)
    lines, fence, hidden = body.splitlines(), "", False
    for number, line in enumerate(lines):
        marks = _FENCE.match(line)
        if fence:
            fence = "" if marks and marks[1].startswith(fence) else fence
        elif marks:
            fence = marks[1]
        elif not hidden and (found := mention.match(line)):
            return "\n".join([line[found.end() :], *lines[number + 1 :]]).strip()
        elif "<!--" in line or "-->" in line:
            hidden = line.rfind("<!--") > line.rfind("-->")
    return None
