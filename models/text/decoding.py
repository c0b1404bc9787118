"""Turns a file's bytes into text, whatever its encoding."""

# These two are written in plain ASCII, so source code can look like them.
_NEVER = ("utf-7", "hz")


def is_binary(content: bytes) -> bool:
    """Git's own test, a NUL near the start, unless it is part of a valid character, as in UTF-16."""
    start = content[:8000]
    return b"\0" in start and "\ufffd" in decode(start)


def decode(content: bytes) -> str:
    return content.decode(_encoding(content) or "utf-8", "replace").replace("\0", "\ufffd")


def caution(content: bytes) -> str:
    """For the reader of a text whose encoding is a guess, which a few words or one damaged byte mislead."""
    if content.isascii() or (encoding := _encoding(content) or "utf-8").lower().startswith("utf"):
        return ""
    return f"[Not valid UTF-8, so read as {encoding}. If words look garbled, say so: that guess was wrong.]"


def _encoding(content: bytes) -> str | None:
    import chardet

    return chardet.detect(content, max_bytes=len(content) or 1, exclude_encodings=_NEVER)["encoding"]
