"""A SQLite file of what is derived from blobs. Commits share its rows, and it can always be built again."""

import asyncio
import json
import sqlite3
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from infra.source.locks import locked
from infra.source.shared_work import SharedWork
from infra.source.tree import Entry

T = TypeVar("T")
Derive = Callable[[list[Entry]], Awaitable[None]]

KEPT_COMMITS = 64
CONNECTION = "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA mmap_size = 2147418112"
SCHEMA = """
    PRAGMA page_size = 16384;
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS commits (id TEXT PRIMARY KEY, built_at REAL NOT NULL, blobs TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS blobs (id TEXT PRIMARY KEY, data NOT NULL);
"""


class Store:
    """A commit is listed only once all its blobs are stored, and a stored blob never changes."""

    def __init__(self, path: Path, work: SharedWork, schema: str = "") -> None:
        self._path = path
        self._work = work
        self._schema = SCHEMA + schema

    async def build(self, commit: str, blobs: Mapping[str, Entry], derive: Derive) -> None:
        """Has `derive` store the blobs that no earlier commit had. A cancelled caller does not stop it."""
        if not await self._holds(commit):
            await self._work.share((self._path, commit), lambda: self._build(commit, blobs, derive))

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Runs `work` in one transaction, in a thread."""

        def transact() -> T:
            with closing(sqlite3.connect(self._path, timeout=60)) as db, db:
                db.executescript(CONNECTION)
                return work(db)

        return await asyncio.to_thread(transact)

    async def rows(self, query: str, parameters: Sequence[object]) -> list[Any]:
        """The JSON array that the query builds. Row by row, the thread would queue for the GIL each time."""
        return await self.run(lambda db: list(json.loads(db.execute(query, parameters).fetchone()[0])))

    async def _holds(self, commit: str) -> bool:
        if not self._path.exists():
            return False
        try:
            return bool(await self.rows("SELECT json_group_array(id) FROM commits WHERE id = ?", [commit]))
        except sqlite3.DatabaseError:  # half created or damaged: `_create` sees to both
            return False

    async def _build(self, commit: str, blobs: Mapping[str, Entry], derive: Derive) -> None:
        ids = json.dumps(list(blobs))
        lacking = "SELECT json_group_array(value) FROM json_each(?) WHERE value NOT IN (SELECT id FROM blobs)"
        async with locked(self._path.with_suffix(".lock")):
            await self._create()
            await derive([blobs[blob] for blob in await self.rows(lacking, [ids])])
            row = (commit, time.time(), ids)
            await self.run(lambda db: db.execute("INSERT OR REPLACE INTO commits VALUES (?, ?, ?)", row))
            await self.run(_evict)

    async def _create(self) -> None:
        try:
            await self.run(lambda db: db.executescript(self._schema))
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            for file in self._path.parent.glob(f"{self._path.name}*"):
                file.unlink()
            await self.run(lambda db: db.executescript(self._schema))


def _evict(db: sqlite3.Connection) -> None:
    """Drops the older half at once, because finding the blobs that only they used is the costly part."""
    if db.execute("SELECT count(*) FROM commits").fetchone()[0] > KEPT_COMMITS:
        newest = "SELECT id FROM commits ORDER BY built_at DESC LIMIT ?"
        db.execute(f"DELETE FROM commits WHERE id NOT IN ({newest})", [KEPT_COMMITS // 2])
        db.execute("DELETE FROM blobs WHERE id NOT IN (SELECT value FROM commits, json_each(commits.blobs))")
