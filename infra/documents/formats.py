"""Run as a program: an archive, an office file or a notebook on standard input, its text as JSON on output.

A format is known by its content, not by its name. Like a PDF, it is read in a process that can be stopped.
"""

import gzip
import io
import json
import re
import sys
import tarfile
import zipfile
from collections.abc import Iterator

from infra.documents import office
from models.failures import Problem
from models.text.decoding import caution, decode, is_binary

EXPANDED_BYTES = 100 * 2**20
MOST_FILES = 200
DEEPEST = 3  # a .tar.gz in a .zip
UNKNOWN = "it is not text, a PDF, a Word or Excel file, a notebook, or a .zip or .gz of those"
DAMAGED = "it is damaged, locked with a password or takes over 1 GB to read"

_ZIP, _GZIP, _OLE = b"PK\3\4", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = ("xl/workbook.xml", "xl/workbook.bin")
_NOTEBOOK = re.compile(rb'\s*\{\s*"(cells|metadata|nbformat)"')


class TooMuch(Problem):
    """The whole file is refused, not only one member of an archive."""


def needs_conversion(content: bytes) -> bool:
    return content.startswith((_ZIP, _GZIP, _OLE)) or _is_tar(content) or _is_notebook(content)


def plain_text(content: bytes) -> str:
    return "\n".join(filter(None, [caution(content), decode(content)]))


def shortened(text: str, limit: int) -> str:
    """Both ends are kept: a log says at its start what was run, and at its end what went wrong."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[len(text) - half :]}"


class Converter:
    """Reads one file that was sent, and counts all that it expands to."""

    def __init__(self) -> None:
        self._bytes = 0
        self._files = 0

    def sections(self, content: bytes, name: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
        """The name and text of each file in an archive, or of each sheet in a workbook."""
        if depth > DEEPEST:
            raise Problem("its archives are nested too deeply")
        if content.startswith(_GZIP):
            with gzip.open(io.BytesIO(content)) as stream:
                expanded = stream.read(EXPANDED_BYTES - self._bytes + 1)
            self._count(len(expanded))
            yield from self.sections(expanded, name, depth + 1)
        elif content.startswith(_ZIP):
            yield from self._zip(content, name, depth)
        elif _is_tar(content):
            with tarfile.open(fileobj=io.BytesIO(content)) as archive:
                for member in archive:
                    if member.isfile() and (file := archive.extractfile(member)):
                        self._count(member.size if member.issparse() else 0)  # the rest is counted already
                        yield from self._member(file.read(), f"{name}/{member.name}", depth)
        elif content.startswith(_OLE):
            yield from office.sheets(content, name)
        elif content.startswith(b"%PDF-"):
            yield name, office.pdf_text(content)
        elif _is_notebook(content):
            yield name, office.notebook_text(content)
        elif is_binary(content):
            raise Problem(UNKNOWN)
        else:
            yield name, plain_text(content)

    def _zip(self, content: bytes, name: str, depth: int) -> Iterator[tuple[str, str]]:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files = [file for file in archive.infolist() if not file.is_dir()]
            self._count(sum(file.file_size for file in files))  # zipfile reads no more than is declared
            if any(file.flag_bits & 1 for file in files):
                raise Problem("it is locked with a password")
            names = set(archive.namelist())
            if "word/document.xml" in names:
                yield name, office.word_text(content)
            elif names.intersection(_WORKBOOK_PARTS):
                yield from office.sheets(content, name)
            elif names & {"[Content_Types].xml", "mimetype"}:  # slides, say: their XML would be noise
                raise Problem(UNKNOWN)
            else:
                for file in files:
                    if not file.filename.startswith("__MACOSX/"):
                        yield from self._member(archive.read(file), f"{name}/{file.filename}", depth)

    def _member(self, content: bytes, name: str, depth: int) -> list[tuple[str, str]]:
        """One that cannot be read is named, and the others are still read."""
        self._files += 1
        if self._files > MOST_FILES:
            raise TooMuch(f"it holds more than {MOST_FILES} files")
        try:
            return list(self.sections(content, name, depth + 1))
        except TooMuch:
            raise
        except Exception as error:  # each library has errors of its own
            return [(name, f"[Not read: {error if isinstance(error, Problem) else DAMAGED}.]")]

    def _count(self, size: int) -> None:
        self._bytes += size
        if self._bytes > EXPANDED_BYTES:
            raise TooMuch(f"it expands to more than {EXPANDED_BYTES // 2**20} MB")


def _is_tar(content: bytes) -> bool:
    return content[257:263] in (b"ustar\0", b"ustar ") and b"\0" in content[:257]


def _is_notebook(content: bytes) -> bool:
    return bool(_NOTEBOOK.match(content)) and b'"nbformat"' in content and b'"cell_type"' in content


def _fitted(sections: list[tuple[str, str]], limit: int) -> tuple[str, bool]:
    """The text, and whether it was cut. The longest sections share what the short ones leave."""
    headings = [f"== {name.lstrip('/')[-200:]} ==\n" if name else "" for name, _ in sections]
    room = max(limit - sum(map(len, headings)), 0)
    lengths = sorted(len(text) for _, text in sections)
    share = limit
    for number, length in enumerate(lengths):
        if length > (share := room // (len(lengths) - number)):
            break
        room -= length
    parts = [heading + shortened(text, share) for heading, (_, text) in zip(headings, sections, strict=True)]
    return "\n\n".join(parts), max(lengths, default=0) > share


def main(limit: int, seconds: int) -> None:
    from infra.documents.pdf import limit_resources

    limit_resources(seconds)
    try:
        text, cut = _fitted(list(Converter().sections(sys.stdin.buffer.read())), limit)
    except Problem as problem:
        json.dump({"problem": str(problem)}, sys.stdout)
    else:
        json.dump({"text": text.encode(errors="replace").decode().replace("\0", ""), "cut": cut}, sys.stdout)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
