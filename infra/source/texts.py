"""A commit's text, case-folded and unpacked, so that a search scans it without git inflating every file."""

import asyncio
import json
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from sqlite3 import Connection

from infra.source.contents import is_binary
from infra.source.shared_work import SharedWork
from infra.source.store import Store
from infra.source.tree import Entry, Tree, batches
from models.failures import Problem

BATCH_BYTES = 8 * 2**20
LOAD_PATIENCE = 60
COMMONEST_FIRST = " etsranoilcdmu_pf.ghb"
SCAN = """SELECT json_group_array(blobs.id) FROM json_each(?) CROSS JOIN blobs ON blobs.id = value
          WHERE CAST(data AS TEXT) GLOB ? AND instr(data, ?)"""


class Texts:
    def __init__(self, tree: Tree, folder: Path, work: SharedWork) -> None:
        self._tree = tree
        self._blobs = {entry.blob: entry for entry in tree.files}
        self._store = Store(folder / "texts.sqlite", work)

    async def load(self) -> None:
        await self._store.build(self._tree.commit, self._blobs, self._unpack)

    async def containing(self, text: str, among: Sequence[Entry]) -> list[Entry]:
        try:
            await asyncio.wait_for(self.load(), LOAD_PATIENCE)
        except TimeoutError:
            raise Problem("This large repository is still being unpacked. Search again shortly.") from None
        needle = _folded(text)
        halves = (json.dumps([entry.blob for entry in among[start::2]]) for start in (0, 1))
        scans = (self._store.rows(SCAN, [half, _probe(needle.decode()), needle]) for half in halves)
        found = {blob for blobs in await asyncio.gather(*scans) for blob in blobs}
        return [entry for entry in among if entry.blob in found]

    async def _unpack(self, entries: list[Entry]) -> None:
        for batch in batches(entries, BATCH_BYTES):
            await self._store.run(partial(_insert, await self._tree.contents(entry.blob for entry in batch)))


def _folded(text: str) -> bytes:
    return text.casefold().replace("\0", "\ufffd").encode(errors="replace")


def _probe(needle: str) -> str:
    """The needle from its rarest character on. GLOB skips to that character far faster than `instr` scans."""
    ends = re.findall(r"(?=([^*?\[]{3,20}))", needle) or re.findall(r"[^*?\[]+", needle) or [""]
    return f"*{max(ends, key=lambda end: COMMONEST_FIRST.find(end[:1]) % 100)}*"


def _insert(contents: dict[str, bytes], db: Connection) -> None:
    rows = [
        (blob, b"" if is_binary(content) else _folded(content.decode(errors="replace")))
        for blob, content in contents.items()
    ]
    db.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?)", rows)
