"""A file becomes text of a bounded length, or a Problem that says why it cannot."""

import asyncio
import json
import sys
from asyncio.subprocess import DEVNULL, PIPE
from pathlib import Path

from infra.documents import formats
from models.failures import Problem
from models.frozen import Frozen
from models.text.decoding import is_binary

PDF_PAGES = 100
PDF_SECONDS = 30
PDF_READER = Path(__file__).with_name("pdf.py")


class Document(Frozen):
    text: str
    cut: bool


async def read_document(content: bytes, limit: int) -> Document:
    """At most about `limit` characters. A Problem's text completes "I can't read the file: …"."""
    if content.startswith(b"%PDF-"):
        document = await _pdf(content, limit)
    elif formats.needs_conversion(content):
        document = await _converted(content, limit)
    else:
        document = await asyncio.to_thread(_text, content, limit)
    if not document.text.strip():
        raise Problem("it has no text in it")
    return document


def _text(content: bytes, limit: int) -> Document:
    if is_binary(content):
        raise Problem(formats.UNKNOWN)
    text = formats.plain_text(content)
    return Document(text=formats.shortened(text, limit), cut=len(text) > limit)


async def _pdf(content: bytes, limit: int) -> Document:
    output = await _run("the PDF", content, PDF_READER, *map(str, (PDF_PAGES, limit, PDF_SECONDS)))
    if output is None:
        raise Problem("the PDF is damaged, locked with a password or takes over 1 GB to read")
    document = Document.model_validate_json(output)
    return Document(text=document.text.replace("\0", "").strip(), cut=document.cut)


async def _converted(content: bytes, limit: int) -> Document:
    output = await _run("it", content, "-m", formats.__name__, str(limit), str(PDF_SECONDS))
    if output is None:
        raise Problem(formats.DAMAGED)
    answer = json.loads(output)
    if "problem" in answer:
        raise Problem(answer["problem"])
    return Document.model_validate(answer)


async def _run(subject: str, content: bytes, *arguments: str | Path) -> bytes | None:
    """What a reader in a process of its own wrote. None if it failed."""
    environment = {"PYTHONPATH": str(Path(__file__).parents[2])}
    reader = await asyncio.create_subprocess_exec(
        sys.executable, "-P", *arguments, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment
    )
    try:
        output, _ = await asyncio.wait_for(reader.communicate(content), PDF_SECONDS)
    except TimeoutError:
        raise Problem(f"{subject} takes more than {PDF_SECONDS} seconds to read") from None
    finally:
        if reader.returncode is None:
            reader.kill()
            await reader.wait()
    return None if reader.returncode else output
