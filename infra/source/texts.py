"""A commit's text, case-folded and unpacked, so that a search scans it without git inflating every file."""

import asyncio
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from sqlite3 import Connection

from infra.source.jobs import Jobs
from infra.source.locks import locked
from infra.source.store import Store
from infra.source.tree import Entry, Tree, batches, is_binary
from models.failures import Problem

BATCH_BYTES = 8 * 2**20
LOAD_PATIENCE = 60


def fold(text: str) -> bytes:
    return text.casefold().encode(errors="replace")


class Texts:
    def __init__(self, tree: Tree, folder: Path, jobs: Jobs) -> None:
        self._tree = tree
        self._store = Store(folder / "texts.sqlite")
        self._jobs = jobs

    async def load(self) -> None:
        if not await self._store.holds(self._tree.commit):
            await self._jobs.share((self._store.path, self._tree.commit), self._load)

    async def containing(self, needles: Sequence[bytes], among: Sequence[Entry]) -> list[Entry]:
        """The files that hold every needle."""
        try:
            await asyncio.wait_for(self.load(), LOAD_PATIENCE)
        except TimeoutError:
            raise Problem("This large repository is still being unpacked. Search again shortly.") from None
        conditions = " AND ".join(["instr(data, ?)"] * len(needles))
        query = f"""SELECT json_group_array(blobs.id) FROM json_each(?) CROSS JOIN blobs ON blobs.id = value
                    WHERE {conditions}"""
        halves = (json.dumps([entry.blob for entry in among[start::2]]) for start in (0, 1))
        first, second = await asyncio.gather(*(self._store.rows(query, [half, *needles]) for half in halves))
        found = {*first, *second}
        return [entry for entry in among if entry.blob in found]

    async def _load(self) -> None:
        blobs = {entry.blob: entry for entry in self._tree.files}
        async with locked(self._store.lock):
            for batch in batches(await self._store.lacking(blobs), BATCH_BYTES):
                contents = await self._tree.contents(entry.blob for entry in batch)
                await self._store.run(partial(_insert, contents))
            await self._store.complete(self._tree, blobs)


def _insert(contents: dict[str, bytes], db: Connection) -> None:
    rows = [
        (blob, b"" if is_binary(content) else fold(content.decode(errors="replace")))
        for blob, content in contents.items()
    ]
    db.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?)", rows)
