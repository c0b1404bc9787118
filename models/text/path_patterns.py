"""The patterns by which a policy names files, read much as git reads those of a .gitignore."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import accumulate


def matches_any(path: str, patterns: Iterable[str]) -> bool:
    """A pattern covers all under a folder that it matches. One without a slash matches at any depth."""
    names = path.split("/")
    prefixes = list(accumulate(names, "{}/{}".format))
    for written in patterns:
        pattern = written.strip().rstrip("/")
        candidates = prefixes if "/" in pattern else names
        pattern = pattern.removeprefix("./").lstrip("/")
        forms = (pattern, pattern.removeprefix("**/"), pattern.replace("/**/", "/"))
        if any(fnmatchcase(candidate, form) for candidate in candidates for form in forms):
            return True
    return False
