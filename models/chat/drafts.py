"""Which part of an unfinished answer can be shown as a draft."""

import re

_TAIL = 3000  # characters, which leaves room in one message for links and emoji
_LOOK_BACK = 600
# A link or address that is still being written cannot be checked yet.
_UNFINISHED = re.compile(r"\[[^\[\]\n]*(?:\](?:\([^)\n]*)?)?\Z|https?:\S*\Z")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*", re.MULTILINE)


def showable(text: str) -> str:
    """The end of the text, without whatever could turn out to be a citation."""
    if unfinished := _UNFINISHED.search(text, max(0, len(text) - _LOOK_BACK)):
        text = text[: unfinished.start()]
    if len(text) <= _TAIL:
        return text
    start = text.find("\n", -_TAIL, -_TAIL // 2) + 1 or len(text) - _TAIL
    fences = _FENCE.findall(text, 0, start)
    reopened = f"{fences[-1][:40]}\n" if len(fences) % 2 else ""
    return f"…\n\n{reopened}{text[start:]}"
