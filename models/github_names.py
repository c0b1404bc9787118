"""A repository's name, however it was pasted."""

import re

_REPOSITORY = re.compile(
    r"""
    (?:(?P<host>[a-z+]+://[^/]+/ | [\w.-]+@[\w.-]+: | [\w-]+(?:\.[\w-]+)+/))?
    (?P<name>[\w-]+/(?!\.\.?(?:/|$))[\w.-]+?)
    (?:\.git)?
    (?(host)(?:[/?\#].*)?|/?)
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def repository_name(text: str) -> str:
    """`owner/name`, from itself or from a web, clone or SSH address."""
    if match := _REPOSITORY.fullmatch(text.strip()):
        return match["name"]
    raise ValueError("expected owner/name")
