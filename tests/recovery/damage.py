"""What a power cut does to a SQLite file."""

import os
import sqlite3
from contextlib import closing

_PAGE = 4096


def zero_pages(path, *, lose_log=False):
    """The second half, so that the file still opens. `lose_log` also loses the last commits."""
    if lose_log:
        path.with_name(f"{path.name}-wal").unlink(missing_ok=True)
    else:
        _checkpoint(path)
    pages = path.stat().st_size // _PAGE
    with path.open("r+b") as file:
        file.seek(pages // 2 * _PAGE)
        file.write(bytes((pages - pages // 2) * _PAGE))


def truncate(path, to=3 * _PAGE):
    _checkpoint(path)
    os.truncate(path, to)


def _checkpoint(path):
    """Or the write-ahead log would still hold the pages."""
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
