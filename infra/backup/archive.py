"""The backup file: a private zip, written atomically, with a manifest and each table as COPY text."""

import contextlib
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from models.failures import Problem
from models.frozen import Frozen

MANIFEST = "manifest.json"
KEY = "secret.key"


class TableEntry(Frozen):
    name: str
    columns: tuple[str, ...]
    rows: int


class Manifest(Frozen):
    format: Literal[1] = 1
    release: str
    revision: str  # of the schema
    taken_at: datetime
    tables: tuple[TableEntry, ...]

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables)


def member_for(table: str) -> str:
    return f"tables/{table}.tsv"


@contextlib.contextmanager
def writing(path: Path) -> Iterator[zipfile.ZipFile]:
    if path.exists():
        raise Problem(f"{path} already exists. Name a new file.")
    try:
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".backup-", delete=False) as draft:
            try:
                with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                    yield archive
                draft.flush()
                os.fsync(draft.fileno())
                Path(draft.name).rename(path)
                _flush_folder(
                    path.parent
                )  # or a power cut could undo this, but not the deletion of an older one
            finally:
                Path(draft.name).unlink(missing_ok=True)
    except OSError as error:
        raise Problem(f"{path} cannot be written: {error.strerror}.") from None


def _flush_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def check_archive(path: Path) -> Manifest:
    """Raises `Problem` unless every table is there with the right checksum."""
    with reading(path) as (_, manifest):
        return manifest


@contextlib.contextmanager
def reading(path: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """Opens a backup after verifying every checksum, so that a damaged file changes nothing."""
    with contextlib.ExitStack() as stack:
        try:
            archive = stack.enter_context(zipfile.ZipFile(path))
            if archive.testzip():
                raise zipfile.BadZipFile
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            for table in manifest.tables:
                archive.getinfo(member_for(table.name))
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValidationError):
            raise Problem(f"{path} is not a RepoDesk backup, or it is damaged.") from None
        except OSError as error:
            raise Problem(f"{path} cannot be read: {error.strerror}.") from None
        yield archive, manifest
