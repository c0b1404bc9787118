"""Fits text to the room that a card or a comment has for it."""


def cut(text: str, most: int) -> str:
    """Its beginning, with an ellipsis if there was more."""
    return text if len(text) <= most else text[: most - 1] + "…"


def cut_line(text: str, most: int = 80) -> str:
    return cut(" ".join(text[: 10 * most].split()), most)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def paragraphs(*parts: str) -> str:
    """Leaves out the empty ones."""
    return "\n\n".join(filter(None, parts))
