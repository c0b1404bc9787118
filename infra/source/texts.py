"""A commit's text, case-folded and unpacked, so that a search scans it without git inflating every file."""

import asyncio
import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from sqlite3 import Connection

from infra.source.contents import is_binary
from infra.source.shared_work import SharedWork
from infra.source.store import Store
from infra.source.tree import Entry, Tree, batches
from models.failures import Problem
from models.text.decoding import decode

BATCH_BYTES = 8 * 2**20
LOAD_PATIENCE = 60
COMMONEST_FIRST = " etsranoilcdmu_pf.ghb"
SCAN = """SELECT json_group_array(blobs.id) FROM json_each(?) CROSS JOIN blobs ON blobs.id = value
          WHERE CAST(data AS TEXT) GLOB ? AND instr(data, ?)"""
_VERSION = 1  # the first to decode what is not UTF-8
_DROP_OUTDATED = f"""
    DELETE FROM commits WHERE (SELECT user_version FROM pragma_user_version) < {_VERSION};
    DELETE FROM blobs WHERE (SELECT user_version FROM pragma_user_version) < {_VERSION};
    PRAGMA user_version = {_VERSION};
"""


class Texts:
    def __init__(self, tree: Tree, folder: Path, work: SharedWork) -> None:
        self._tree = tree
        self._blobs = {entry.blob: entry for entry in tree.files}
        self._store = Store(folder / "texts.sqlite", work, _DROP_OUTDATED)

    async def load(self) -> None:
        await self._store.build(f"{self._tree.commit}.{_VERSION}", self._blobs, self._unpack)

    async def containing(self, text: str, among: Sequence[Entry]) -> list[Entry]:
        await self._wait_until_loaded()
        needle = _folded(text)
        halves = (json.dumps([entry.blob for entry in among[start::2]]) for start in (0, 1))
        scans = (self._store.rows(SCAN, [half, _probe(needle.decode()), needle]) for half in halves)
        found = {blob for blobs in await asyncio.gather(*scans) for blob in blobs}
        return [entry for entry in among if entry.blob in found]

    async def accepted_by(self, test: Callable[[bytes], bool], among: Sequence[Entry]) -> list[Entry]:
        """The files whose folded text, as UTF-8, passes the test."""
        await self._wait_until_loaded()
        query = "SELECT blobs.id, data FROM json_each(?) CROSS JOIN blobs ON blobs.id = value"
        wanted = json.dumps([entry.blob for entry in among])
        found = await self._store.run(
            lambda db: {blob for blob, text in db.execute(query, [wanted]) if test(text)}
        )
        return [entry for entry in among if entry.blob in found]

    async def _wait_until_loaded(self) -> None:
        try:
            await asyncio.wait_for(self.load(), LOAD_PATIENCE)
        except TimeoutError:
            raise Problem("This large repository is still being unpacked. Search again shortly.") from None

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
        (blob, b"" if is_binary(content) else _folded(decode(content))) for blob, content in contents.items()
    ]
    db.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?)", rows)
