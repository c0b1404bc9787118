"""Whether a comment on a task's pull request speaks to RepoDesk, or to someone else."""

import re

_NOT_PROSE = re.compile(r"(?ms)^ {0,3}(```|~~~).*?(^ {0,3}\1|\Z)|^\s{0,3}>[^\n]*|`[^`\n]*`|<!--.*?(-->|\Z)")
_SHORTEST_QUOTATION = 12


def mentions(body: str, name: str) -> bool:
    """Anywhere in its own words, which leaves out quotations and code."""
    mention = rf"(?<![\w/])@{re.escape(name)}(?![\w/-])"
    return re.search(mention, _NOT_PROSE.sub(" ", body), re.IGNORECASE) is not None


def opens_with_mention(body: str) -> bool:
    return _NOT_PROSE.sub(" ", body).lstrip().startswith("@")


def quotation_in(body: str) -> str | None:
    """The first line that "Quote reply" copied, if the comment begins with one long enough to recognise."""
    opening = re.match(r"(?:>[^\n]*\n)*", body.lstrip())
    lines = (line.strip("> \r") for line in (opening[0] if opening else "").split("\n"))
    return next((line for line in lines if len(line) >= _SHORTEST_QUOTATION), None)
