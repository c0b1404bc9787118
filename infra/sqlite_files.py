"""Checks a SQLite file for the damage that a power cut leaves."""

import sqlite3
from contextlib import closing
from pathlib import Path

_BAD_PAGES = "*** in database"  # how the report of a broken page begins


def is_damaged(path: Path) -> bool:
    """Whether the file is corrupt. It only reads. A file that is missing or busy is not damaged."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
            return str(db.execute("PRAGMA quick_check(1)").fetchone()[0]).startswith(_BAD_PAGES)
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
