"""A file becomes text of a bounded length, or a Problem that says why it cannot."""

import asyncio
import sys
from asyncio.subprocess import DEVNULL, PIPE
from pathlib import Path

from models.failures import Problem
from models.frozen import Frozen

PDF_PAGES = 100
PDF_SECONDS = 30
PDF_READER = Path(__file__).with_name("pdf.py")


class Document(Frozen):
    text: str
    cut: bool


async def read_document(content: bytes, limit: int) -> Document:
    """At most about `limit` characters. A Problem's text completes "I can't read the file: …"."""
    document = await _pdf(content, limit) if content.startswith(b"%PDF-") else _text(content, limit)
    if not document.text.strip():
        raise Problem("it has no text in it")
    return document


def _text(content: bytes, limit: int) -> Document:
    if b"\0" in content:
        raise Problem("it is neither UTF-8 text nor a PDF")
    text = content.decode("utf-8-sig", errors="replace")
    if len(text) <= limit:
        return Document(text=text, cut=False)
    # A log says at its start what was run, and at its end what went wrong.
    half = limit // 2
    gap = f"\n[… {len(text) - 2 * half:,} characters left out …]\n"
    return Document(text=text[:half] + gap + text[-half:], cut=True)


async def _pdf(content: bytes, limit: int) -> Document:
    limits = map(str, (PDF_PAGES, limit, PDF_SECONDS))
    reader = await asyncio.create_subprocess_exec(
        sys.executable, "-P", PDF_READER, *limits, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env={}
    )
    try:
        output, _ = await asyncio.wait_for(reader.communicate(content), PDF_SECONDS)
    except TimeoutError:
        raise Problem(f"the PDF takes more than {PDF_SECONDS} seconds to read") from None
    finally:
        if reader.returncode is None:
            reader.kill()
            await reader.wait()
    if reader.returncode:
        raise Problem("the PDF is damaged, locked with a password or takes over 1 GB to read")
    document = Document.model_validate_json(output)
    return Document(text=document.text.replace("\0", "").strip(), cut=document.cut)
