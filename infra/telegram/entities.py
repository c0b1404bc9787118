"""Writes a message's hidden links and code formatting into its text, as Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

_BACKTICKS = re.compile(r"`+")
_KEPT = ("text_link", "pre", "code")  # outermost first. Bold and the like carry nothing that a model needs


def with_entities(text: str, entities: Iterable[Mapping[str, Any]]) -> str:
    kept = sorted((e for e in entities if e["type"] in _KEPT), key=lambda e: _KEPT.index(e["type"]))
    units = text.encode("utf-16-le", "surrogatepass")  # Telegram counts in these

    def between(start: int, end: int) -> str:
        return units[2 * max(start, 0) : 2 * end].decode("utf-16-le", "surrogatepass")

    opening: defaultdict[int, str] = defaultdict(str)
    closing: defaultdict[int, str] = defaultdict(str)
    for entity in kept:
        start, end = entity["offset"], entity["offset"] + entity["length"]
        if not (inner := between(start, end)):
            continue
        before, after = marks_around(inner, entity)
        if entity["type"] == "pre":
            before = before if between(start - 1, start) in ("", "\n") else f"\n{before}"
            after = after if between(end, end + 1) == "\n" else f"{after}\n"
        opening[start] += before
        closing[end] = after + closing[end]
    parts, position = [], 0
    for place in sorted({*opening, *closing}):
        parts += [between(position, place), closing[place], opening[place]]
        position = place
    return "".join([*parts, between(position, len(units))])


def marks_around(inner: str, entity: Mapping[str, Any]) -> tuple[str, str]:
    """The Markdown that goes before and after the text of a link, a code span or a code block."""
    if url := entity.get("url"):
        return ("", "") if url == inner else ("[", f"]({url})")
    ticks = max(map(len, _BACKTICKS.findall(inner)), default=0) + 1
    if entity["type"] == "pre":
        fence = "`" * max(ticks, 3)
        return f"{fence}{entity.get('language', '')}\n", f"\n{fence}"
    padding = " " if ticks > 1 else ""
    return "`" * ticks + padding, padding + "`" * ticks
