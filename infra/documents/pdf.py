"""Run as a program: a PDF on standard input, its text as JSON on standard output.

A few kilobytes of PDF can cost minutes and gigabytes, and only a process can be stopped at that.
"""

import io
import json
import resource
import sys
from contextlib import suppress

from pypdf import PdfReader

MEMORY_BYTES = 2**30


def limit_resources(seconds: int) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))  # holds even if the parent dies
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def main(page_limit: int, character_limit: int, seconds: int) -> None:
    limit_resources(seconds)
    pages = PdfReader(io.BytesIO(sys.stdin.buffer.read())).pages
    text, read = "", 0
    while read < min(len(pages), page_limit) and len(text) <= character_limit:
        text += pages[read].extract_text() + "\n\n"
        read += 1
    whole = read == len(pages) and len(text) <= character_limit
    json.dump(
        {"text": text[:character_limit].encode(errors="replace").decode(), "cut": not whole}, sys.stdout
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
