"""Turns a file's bytes into text, whatever its encoding."""

# These two are written in plain ASCII, so source code can look like them.
_NEVER = ("utf-7", "hz")


def is_binary(content: bytes) -> bool:
    """Git's own test, a NUL near the start, unless it is part of a valid character, as in UTF-16."""
    start = content[:8000]
    return b"\0" in start and "\ufffd" in decode(start)


def decode(content: bytes) -> str:
    return content.decode(_encoding(content) or "utf-8", "replace").replace("\0", "\ufffd")


def _encoding(content: bytes) -> str | None:
    import chardet

    return chardet.detect(content, max_bytes=len(content) or 1, exclude_encodings=_NEVER)["encoding"]
