"""Shortens, joins and pluralizes text for cards, comments and prompts."""

from collections.abc import Iterable


def clip(text: str, limit: int) -> str:
    """Shortens the text by cutting out its middle, since a conclusion is as often last as first."""
    if len(text) <= limit:
        return text
    tail = limit // 4
    return f"{text[: limit - tail]} […] {text[len(text) - tail :]}"


def one_line(text: str) -> str:
    return " ".join(text.split())


def around(text: str, words: Iterable[str], limit: int) -> str:
    """One line of the text, from a little before the first of these words."""
    line = one_line(text)
    lowered = line.lower()
    first = min((at for word in words if (at := lowered.find(word.lower()[:5])) >= 0), default=0)
    start = max(0, min(first - limit // 3, len(line) - limit))
    return ("…" if start else "") + line[start : start + limit] + ("…" if start + limit < len(line) else "")


def cut(text: str, most: int) -> str:
    """The text's beginning, with an ellipsis if there was more."""
    return text if len(text) <= most else text[: most - 1] + "…"


def cut_line(text: str, most: int = 80) -> str:
    return cut(" ".join(text[: 10 * most].split()), most)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def paragraphs(*parts: str) -> str:
    """Leaves out the empty ones."""
    return "\n\n".join(filter(None, parts))
