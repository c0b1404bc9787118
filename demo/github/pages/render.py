"""Fills the pages' templates. People's Markdown is rendered and then sanitized, as on GitHub."""

import re
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from markupsafe import Markup

from demo.github.pages import code, states
from demo.github.repository import Repository
from demo.github.wire import now

if TYPE_CHECKING:
    from jinja2 import Environment

# Tags, entities, links and code are matched too, so that a number inside them is passed over.
_REFERENCE = re.compile(r"<(a|code)\b.*?</\1>|<[^>]*>|&#\w+;|(?<![\w/])#(?P<number>\d{1,9})\b", re.S)
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def render(template: str, **values: object) -> str:
    return _templates().get_template(f"{template}.html").render(values)


def markdown(text: str, repo: Repository, base: str = "") -> Markup:
    """`base` is the address that relative links start from. Without one, a line break stays a line break."""
    import nh3
    from markdown_it import MarkdownIt

    def link_reference(found: re.Match[str]) -> str:
        number = found["number"]
        return f'<a href="/{repo.full_name}/issues/{number}">#{number}</a>' if number else found[0]

    def keep_local(_: str, attribute: str, value: str) -> str:
        is_relative = attribute == "href" and not re.search("[:#]|//", value[:8])
        return urljoin(base, value) if is_relative else local(value, repo)

    parser = MarkdownIt("commonmark", {"breaks": not base}).enable(["table", "strikethrough"])
    html = _REFERENCE.sub(link_reference, parser.render(text))
    return Markup(nh3.clean(html, tags=nh3.ALLOWED_TAGS - {"img"}, attribute_filter=keep_local))


def local(url: str, repo: Repository) -> str:
    """The stand-in's links may carry a public host name, at which it cannot be reached."""
    root = repo.github.html_root
    return url.removeprefix(root) if url.startswith(f"{root}/") else url


def ago(moment: datetime) -> str:
    seconds = int((now() - moment).total_seconds())
    for unit, length in _UNITS:
        if (count := seconds // length) > 0:
            return f"{count} {unit}{'s' * (count > 1)} ago"
    return "just now"


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader

    templates = Environment(loader=PackageLoader("demo.github.pages"), autoescape=True)
    templates.filters |= {
        "markdown": markdown,
        "local": local,
        "ago": ago,
        "diff_lines": code.diff_lines,
        "without_colours": lambda log: _COLOURS.sub("", log),
    }
    templates.globals["states"] = states
    return templates
