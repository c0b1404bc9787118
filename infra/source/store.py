"""A SQLite file of what is derived from blobs. Commits share its rows, and it can always be built again."""

import asyncio
import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from infra.source.tree import Entry, Tree

T = TypeVar("T")
KEPT_COMMITS = 64
SCHEMA = """
    PRAGMA page_size = 16384;
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS commits (id TEXT PRIMARY KEY, used_at REAL NOT NULL, blobs TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS blobs (id TEXT PRIMARY KEY, data BLOB NOT NULL);
"""


class Store:
    """Writers hold `lock`. A commit is listed only when every one of its blobs is stored."""

    def __init__(self, path: Path, schema: str = "") -> None:
        self.path = path
        self.lock = path.with_suffix(".lock")
        self._schema = SCHEMA + schema

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """One transaction, off the event loop."""
        return await asyncio.to_thread(self.transact, work)

    def transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with closing(sqlite3.connect(self.path, timeout=60)) as db:
            db.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA mmap_size = 2147418112"
            )
            with db:
                return work(db)

    async def rows(self, query: str, parameters: Sequence[object]) -> list[Any]:
        """The JSON array that the query builds. Row by row, the thread would queue for the GIL each time."""
        return await self.run(lambda db: list(json.loads(db.execute(query, parameters).fetchone()[0])))

    async def holds(self, commit: str) -> bool:
        if not self.path.exists():
            return False
        try:
            return bool(await self.rows("SELECT json_group_array(id) FROM commits WHERE id = ?", [commit]))
        except sqlite3.DatabaseError:  # not created yet, or damaged: `lacking` sees to both
            return False

    async def lacking(self, blobs: dict[str, Entry]) -> list[Entry]:
        try:
            await self.run(lambda db: db.executescript(self._schema))
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            for file in self.path.parent.glob(f"{self.path.name}*"):
                file.unlink()
            await self.run(lambda db: db.executescript(self._schema))
        query = "SELECT json_group_array(value) FROM json_each(?) WHERE value NOT IN (SELECT id FROM blobs)"
        return [blobs[blob] for blob in await self.rows(query, [json.dumps(list(blobs))])]

    async def complete(self, tree: Tree, blobs: Iterable[str]) -> None:
        row = (tree.commit, time.time(), json.dumps(list(blobs)))
        await self.run(lambda db: db.execute("INSERT OR REPLACE INTO commits VALUES (?, ?, ?)", row))
        await self.run(_evict)


def _evict(db: sqlite3.Connection) -> None:
    """Drops the older half at once, because finding the blobs that only they used is the costly part."""
    if db.execute("SELECT count(*) FROM commits").fetchone()[0] > KEPT_COMMITS:
        newest = "SELECT id FROM commits ORDER BY used_at DESC LIMIT ?"
        db.execute(f"DELETE FROM commits WHERE id NOT IN ({newest})", [KEPT_COMMITS // 2])
        db.execute("DELETE FROM blobs WHERE id NOT IN (SELECT value FROM commits, json_each(commits.blobs))")
